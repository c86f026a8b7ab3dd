# Prints the seconds that an installed MCMVR takes to cross-validate the data in a folder.
folder <- commandArgs(trailingOnly = TRUE)[1]
numbers <- function(name) as.matrix(Filter(is.numeric, read.csv(file.path(folder, name))))
X <- numbers("X.csv")
Y <- numbers("Y.csv")
library(MCMVR)
set.seed(1)
took <- system.time(
  MCMVR.cv(X, Y, tau.vec = c(1000, 100, 10, 1, 0.1), nlambda = 20, delta = 0.1, nfolds = 5)
)
cat(took[["elapsed"]], "\n")
