//! Every variant is valid, and those without f64 translate for every platform.

use naga::back::{hlsl, msl, spv};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use sr_shaders::{Kernel, OPERATIONS, Optimise, Real};

/// Every fixed kernel, and the optimising one unrolled and looped, with a form of every function.
fn sources(real: Real) -> impl Iterator<Item = (String, String)> {
    let call = |(code, name): (usize, &&str)| {
        let second = if code < 19 { "" } else { ", raw(0u, row)" };
        format!("moving[0] = term_{}(moving[0]{second});", name.to_lowercase())
    };
    let calls: String = OPERATIONS[4..].iter().enumerate().map(call).collect();
    let lowered = format!("fn set_parameters() {{}} fn evaluate(row: u32) {{ {calls} }}\n");
    let optimise = [2, 12].map(|width| Optimise { parameters: 2, terms: 1, width, plain: 4 });
    let optimise =
        optimise.map(|sizes| (format!("{sizes:?}"), sizes.source(real, &lowered, 24, [0.5; 3])));
    Kernel::all().map(move |kernel| (format!("{kernel:?}"), kernel.source(real))).chain(optimise)
}

fn validated(kernel: &str, source: &str, real: Real) -> (naga::Module, ModuleInfo) {
    let module = naga::front::wgsl::parse_str(source)
        .unwrap_or_else(|error| panic!("{kernel:?} {real:?}: {}", error.emit_to_string(source)));
    let capabilities =
        if real == Real::F64 { Capabilities::FLOAT64 } else { Capabilities::empty() };
    let info = Validator::new(ValidationFlags::all(), capabilities)
        .validate(&module)
        .unwrap_or_else(|error| panic!("{kernel:?} {real:?}: {}", error.emit_to_string(source)));
    (module, info)
}

#[test]
fn every_variant_translates() {
    for real in Real::ALL {
        for (kernel, source) in sources(real) {
            let (module, info) = validated(&kernel, &source, real);
            let words = spv::write_vec(&module, &info, &spv::Options::default(), None).unwrap();
            assert_eq!(words[0], 0x0723_0203, "the magic number of SPIR-V");
            if real == Real::F64 {
                continue;
            }
            let options = msl::Options { lang_version: (2, 1), ..msl::Options::default() };
            let (metal, translation) =
                msl::write_string(&module, &info, &options, &msl::PipelineOptions::default())
                    .unwrap();
            assert!(translation.entry_point_names[0].is_ok() && metal.contains("kernel void"));

            let mut direct = String::new();
            let (options, pipeline) = (hlsl::Options::default(), hlsl::PipelineOptions::default());
            let reflection = hlsl::Writer::new(&mut direct, &options, &pipeline)
                .write(&module, &info, None)
                .unwrap();
            assert!(reflection.entry_point_names[0].is_ok() && direct.contains("[numthreads("));
            if real == Real::Df64 && !["Forms", "Relax"].contains(&&*kernel) {
                for text in [metal, direct] {
                    let has_barrier = |line: &str| line.contains("return") && line.contains(" | ");
                    let barrier =
                        text.split("float rounded(").nth(1).unwrap().split('}').next().unwrap();
                    assert!(
                        barrier.contains("opaque_zero") && barrier.lines().any(has_barrier),
                        "{barrier}"
                    );
                }
            }
        }
    }
}

#[test]
fn workgroup_memory_fits_every_adapter() {
    for (kernel, real) in Kernel::all().flat_map(|kernel| Real::ALL.map(|real| (kernel, real))) {
        let (module, _) = validated(&format!("{kernel:?}"), &kernel.source(real), real);
        let shared = module
            .global_variables
            .iter()
            .filter(|(_, variable)| variable.space == naga::AddressSpace::WorkGroup);
        let bytes: u32 = shared
            .map(|(_, variable)| {
                module.types[variable.ty].inner.size(module.to_ctx()).next_multiple_of(16)
            })
            .sum();
        assert!(bytes <= 16 * 1024, "{kernel:?} {real:?} needs {bytes} bytes");
    }
}

#[test]
fn marked_loops_are_unrolled_except_in_the_large_batches() {
    for kernel in Kernel::all() {
        assert_eq!(
            kernel.source(Real::F32).contains("// unroll"),
            matches!(kernel, Kernel::Batch(7..)),
            "{kernel:?}"
        );
    }
}
