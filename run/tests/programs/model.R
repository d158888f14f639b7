# Prints the bits of some results on R's own data.
show <- function(name, x) cat(name, sprintf("%a", sum(as.numeric(writeBin(as.double(x), raw())) * seq_len(8 * length(x)))), "\n")

fit <- glm(stations ~ mag + depth + lat, poisson, quakes)
stopifnot(abs(coef(fit)[["mag"]] - 1.2) < 0.1)
show("glm", coef(fit))
show("pca", prcomp(volcano)$rotation)
set.seed(1)
a <- matrix(runif(120^2), 120)
show("solve", solve(a))
show("product", a %*% a)
show("eigen", eigen(crossprod(a[, 1:40]))$values)
show("functions", c(exp(a), log(a), cos(a), a^0.3))

# R has a cospi of its own, and a handler for LAPACK's errors.
stopifnot(is.nan(suppressWarnings(tanpi(0.5))), inherits(try(chol(-diag(2)), silent = TRUE), "try-error"))
