//! The benchmark runs, with every workload shrunk.

use std::process::Command;

#[test]
fn every_workload_prints_its_row() {
    let formulas = tempfile::NamedTempFile::new().unwrap();
    let text =
        "id,formula,variables,low,high\na,m*v**2/2,m v,1 1,5 5\nb,arcsin(n*ln(x)),n x,0 1,1 2\n";
    std::fs::write(&formulas, text).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_sr-bench"));
    // Most of its time would go to compiling shaders.
    command.args(std::env::var_os("SR_BENCH_GPU").is_none().then_some("--cpu-only"));
    let output = command.args(["--shrink", "--feynman"]).arg(formulas.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let printed = String::from_utf8(output.stdout).unwrap();
    let rows = [
        "greedy",
        "greedy-tall",
        "its first fit",
        "backward",
        "lasso",
        "exhaustive",
        "quadratic-like",
        "weak",
        "wide",
        "deep",
        "very-wide",
        "deep-60-best",
        "many-columns",
        "cv",
        "bootstrap",
        "frols-25k",
        "frols-2-inputs",
        "aols",
        "free-run",
        "arrhenius",
        "many-fits",
        "groups",
        "logistic",
        "units",
        "feynman  | 0%    | 2        | 1",
        "feynman  | 1%    | 2        | 1",
        "forms",
        "textbook",
        "raw:",
        "laws",
        "lorenz",
        "plants",
        "cost model",
        "process",
        "stream",
        "big-solve",
        "solve-grid",
    ];
    for row in rows {
        assert!(printed.contains(&format!("| {row} ")), "{row} is missing from\n{printed}");
    }
    assert!(!printed.contains("| 0 µs "), "a workload was not timed:\n{printed}");
    assert_eq!(printed.contains("| gpu-kernels "), !printed.contains("GPU: none"));
}
