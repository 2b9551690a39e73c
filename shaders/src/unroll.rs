//! Unrolls marked loops, so that arrays get constant indices and stay in registers.
//!
//! A marked loop reads `for (var i = 0u; i < END; i++) { // unroll`, and closes at the same
//! indentation. `END` is a known constant or the counter of an enclosing marked loop.

pub(crate) fn unroll(text: &str, constants: &[(&str, u32)]) -> String {
    let mut out = String::new();
    expand(&text.lines().collect::<Vec<_>>(), &mut constants.to_vec(), &mut out);
    out
}

/// The indentation, counter and end of a marked loop.
fn header(line: &str) -> Option<(&str, &str, &str)> {
    let (indent, rest) = line.strip_suffix("++) { // unroll")?.split_once("for (var ")?;
    let (counter, rest) = rest.split_once(" = 0u; ")?;
    Some((indent, counter, rest.split_once(" < ")?.1.split_once(';')?.0))
}

fn expand<'a>(mut lines: &[&'a str], known: &mut Vec<(&'a str, u32)>, out: &mut String) {
    while let Some((&line, rest)) = lines.split_first() {
        lines = rest;
        let unrollable = header(line).and_then(|(indent, counter, end)| {
            let &(_, end) = known.iter().rfind(|(name, _)| *name == end)?;
            let length = rest.iter().position(|line| line.strip_prefix(indent) == Some("}"))?;
            Some((indent, counter, end, length))
        });
        let Some((indent, counter, end, length)) = unrollable else {
            out.extend([line, "\n"]);
            continue;
        };
        for value in 0..end {
            out.push_str(&format!("{indent}{{ let {counter} = {value}u;\n"));
            known.push((counter, value));
            expand(&rest[..length], known, out);
            known.pop();
            out.extend([indent, "}\n"]);
        }
        lines = &rest[length + 1..];
    }
}
