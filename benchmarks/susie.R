# Runs susieR on each response of one draw. Writes the members of its 90% credible sets, and the time.
library(susieR)
folder <- commandArgs(trailingOnly = TRUE)[1]
x <- as.matrix(read.table(file.path(folder, "planted_x.txt")))
y <- as.matrix(read.table(file.path(folder, "planted_y.txt")))
fit <- function(k) suppressWarnings(suppressMessages(susie(x, y[, k], coverage = 0.9)))$sets$cs
seconds <- system.time(sets <- lapply(seq_len(ncol(y)), fit))[["elapsed"]]
lines <- unlist(lapply(seq_along(sets), function(k) {
  vapply(sets[[k]], function(set) paste(c(k, set) - 1, collapse = " "), "")
}))
writeLines(c(format(seconds), lines), file.path(folder, "sets.txt"))
