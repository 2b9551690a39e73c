//! The benchmark runs, with every workload shrunk.

use std::process::Command;

#[test]
fn every_workload_prints_its_row() {
    let output = Command::new(env!("CARGO_BIN_EXE_sr-bench")).arg("--shrink").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let printed = String::from_utf8(output.stdout).unwrap();
    let rows = [
        "greedy",
        "greedy-tall",
        "backward",
        "lasso",
        "exhaustive",
        "quadratic-like",
        "weak",
        "wide",
        "deep",
        "very-wide",
        "frols-25k",
        "frols-2-inputs",
        "aols",
        "free-run",
        "raw:",
        "laws",
        "lorenz",
    ];
    for row in rows {
        assert!(printed.contains(&format!("| {row} ")), "{row} is missing from\n{printed}");
    }
    assert_eq!(printed.contains("| gpu-kernels "), !printed.contains("GPU: none"));
}
