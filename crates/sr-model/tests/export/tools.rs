//! The outside programs that run exported code.

use std::env;
use std::io::Write;
use std::path::Path;
use std::process::Command;

/// Whether `probe` succeeds. If not, the test is reported as skipped, or fails under
/// `SR_REQUIRE_TOOLS=1`.
fn available(tool: &str, probe: &mut Command) -> bool {
    if probe.output().is_ok_and(|output| output.status.success()) {
        return true;
    }
    let required = env::var_os("SR_REQUIRE_TOOLS").is_some_and(|value| value == "1");
    assert!(!required, "SR_REQUIRE_TOOLS is 1, but {tool} is missing: {probe:?} failed");
    let thread = std::thread::current();
    let line = format!("SKIPPED {}: {tool} is missing\n", thread.name().unwrap_or("a test"));
    // `eprintln!` would be captured, and shown only for a failure.
    std::io::stderr().write_all(line.as_bytes()).unwrap();
    false
}

/// The tests' Python, if it has `module`.
pub fn python_with(module: &str) -> Option<Command> {
    let python = || Command::new(env::var_os("SR_TEST_PYTHON").unwrap_or("python3".into()));
    let import = format!("import {module}");
    available(&format!("Python with {module}"), python().args(["-c", &import])).then(python)
}

/// The command of a program, if it is installed.
pub fn program(name: &str) -> Option<Command> {
    available(name, Command::new(name).arg("--version")).then(|| {
        let mut command = Command::new(name);
        command.env("LC_ALL", "C.UTF-8");
        command
    })
}

/// Compiles `source`, and returns the command that runs it, or `None` if there is no `compiler`.
pub fn compile(compiler: &str, source: &Path, flags: &[&str]) -> Option<Command> {
    let binary = source.with_extension("exe");
    available(compiler, Command::new(compiler).arg("--version")).then(|| {
        run_cleanly(Command::new(compiler).arg(source).arg("-o").arg(&binary).args(flags));
        Command::new(binary)
    })
}

/// The standard output of a command that must succeed without a warning.
pub fn run_cleanly(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let complaints = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success() && complaints.is_empty(),
        "{command:?}: {}\n{complaints}",
        output.status
    );
    String::from_utf8(output.stdout).unwrap()
}
