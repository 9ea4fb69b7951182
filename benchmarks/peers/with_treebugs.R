# The latent-trait model in TreeBUGS, with its default settings:
# with_treebugs.R JOB COUNTS SEED OUT EQN
args <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(TreeBUGS))
set.seed(as.integer(args[3]))
table <- read.csv(args[2])
counts <- table[, unique(readEQN(args[5])$Category)]
# SHARE_OF_ITERATIONS runs only a part of the default 2,000 + 2,000 + 20,000 iterations.
share <- as.numeric(Sys.getenv("SHARE_OF_ITERATIONS", "1"))
settings <- list(args[5], counts, n.adapt = 2000 * share, n.burnin = 2000 * share,
                 n.iter = 20000 * share)
predictors <- grep("^x[0-9]$", names(table), value = TRUE)
if (args[1] == "arnold") settings$restrictions <- list("D1=D2=D3", "d1=d2", "a=g")
if (length(predictors)) {
  parameters <- colnames(readEQN(args[5], parse = TRUE)$a)
  settings$covData <- table[, predictors]
  settings$predStructure <- list(paste(c(parameters, ";", predictors), collapse = " "))
}
fit <- do.call(traitMPT, settings)
chains <- fit$runjags$mcmc
group <- grep("^(mu\\[|sigma\\[|slope_)", coda::varnames(chains))
rows <- lapply(seq_along(chains), function(i) cbind(i, as.matrix(chains[[i]])[, group]))
write.table(do.call(rbind, rows), args[4], row.names = FALSE, col.names = FALSE)
