# ---- Items as a mirt model -------------------------------------------------------------------------

mirt_type <- function(item) {
  if (item$model != "dichotomous") return(item$model)
  if (item$par[["u"]] < 1) "4PL" else if (item$par[["g"]] > 0) "3PL" else "2PL"
}

# A term's working parameters under mirt's names.
mirt_named <- function(term, par) {
  switch(term$model,
    nominal = c(par, a1 = 1),
    normal = c(MEAN_1 = par[[1]], COV_11 = par[[2]]),
    histogram = c(MEAN_1 = 0, COV_11 = 1),
    par
  )
}

# A model in which nothing is estimated. `items` and `group` hold their working parameters in $par.
mirt_model <- function(items, group, responses = NULL, weight = NULL, grid = list(points = 61, low = -6, high = 6),
                       names = paste0("item", seq_along(items))) {
  padding <- every_category(items)
  data <- rbind(padding, responses)
  colnames(data) <- names
  technical <- list(theta_lim = c(grid$low, grid$high), warn = FALSE, message = FALSE)
  if (group$model == "histogram") technical$customPriorFun <- function(Theta, Etable) unname(group$par)
  build <- function(pars) {
    mirt::mirt(
      data, 1, vapply(items, mirt_type, ""), pars = pars, TOL = NaN, quadpts = grid$points, verbose = FALSE,
      survey.weights = if (!is.null(weight)) c(numeric(nrow(padding)), weight), technical = technical
    )
  }
  values <- build("values")
  owner <- ifelse(values$class == "GroupPars", length(items) + 1, match(values$item, names))
  for (k in unique(owner)) {
    term <- c(items, list(group))[[k]]
    given <- mirt_named(term, term$par)
    values$value[owner == k][match(names(given), values$name[owner == k])] <- given
  }
  values$est <- FALSE
  build(values)
}
