//! What surrounds the content of every page.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::text::visible;

/// The policy is a second defence: were a name ever to pass as markup, it could run and load nothing.
const HEAD: &str = r#"<meta charset="utf-8"/>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"/>
<meta name="viewport" content="width=device-width, initial-scale=1"/>
"#;

pub(crate) fn render(title: &str, notes: &[String], body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                (PreEscaped(HEAD))
                title { (title) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                main {
                    h1 { (title) }
                    @for note in notes { p.aside { (visible(note)) } }
                    (body)
                }
                footer.aside { "Made by sr " (env!("CARGO_PKG_VERSION")) }
            }
        }
    };
    page.into_string() + "\n"
}
