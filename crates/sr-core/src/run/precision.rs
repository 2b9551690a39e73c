//! The arithmetic of a screen.

use sr_model::named_enum;

named_enum! {
    /// The arithmetic in which a GPU screens subsets. It changes the speed, never the model.
    #[derive(Default)]
    Precision as "precision" {
        /// f32 while that discards enough, and the adapter's widest type after.
        #[default]
        Auto = "auto",
        /// Single precision.
        F32 = "f32",
        /// Pairs of f32, good for about 46 bits.
        Df64 = "df64",
        /// Native double precision, where the adapter has it.
        F64 = "f64",
    }
}
