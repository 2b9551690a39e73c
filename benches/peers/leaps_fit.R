# Times the exhaustive search of leaps, with the constant forced.
# Usage: leaps_fit.R DATA.csv MAX_TERMS. The last column is the target.
# Prints the version, the seconds, and the best model of each size as its RSS and terms.

arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(arguments[1], check.names = FALSE)
x <- as.matrix(data[, -ncol(data)])
y <- data[, ncol(data)]
invisible(loadNamespace("leaps"))
cat("leaps ", as.character(packageVersion("leaps")), "\n", sep = "")
flush(stdout())

seconds <- system.time(
  fit <- leaps::regsubsets(x, y, nvmax = as.integer(arguments[2]), method = "exhaustive", really.big = TRUE)
)[["elapsed"]]
cat(seconds, "\n", sep = "")
best <- summary(fit)
for (size in seq_along(best$rss)) {
  cat(sprintf("%.17g", best$rss[size]), "1", colnames(x)[best$which[size, -1]], "\n")
}
