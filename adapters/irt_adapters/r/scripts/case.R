# ---- A case: the data, the model and irtflow's estimates -----------------------------------------

BLOCK_ROWS <- 10000
BOUNDS <- list(g = c(1e-9, 1 - 1e-9), u = c(1e-9, 1 - 1e-9), variance = c(1e-4, Inf))

read_case <- function(folder) {
  settings <- as.list(read_table(folder, "settings"))
  every <- read_terms(folder)
  terms <- place_terms(c(with_role(every, "item"), with_role(every, "group")), read_table(folder, "priors"))
  examinees <- read_table(folder, "examinees")
  scored <- read_table(folder, "scored_examinees")
  case <- list(
    folder = folder, settings = settings, terms = terms, irtflow = field(terms, "par"),
    items = with_role(terms, "item"), groups = with_role(terms, "group"), score_priors = with_role(every, "prior"),
    nodes = seq(settings$low, settings$high, length.out = settings$points),
    responses = as.matrix(read_table(folder, "responses", colClasses = "integer", blank.lines.skip = FALSE)),
    group = examinees$group, weight = examinees$weight,
    scored = as.matrix(read_table(folder, "scored_responses", colClasses = "integer", blank.lines.skip = FALSE)),
    scored_prior = scored$prior
  )
  c(case, read_design(folder, terms))
}

# Gives each term its place among all the parameters ($at) and all the categories ($columns).
place_terms <- function(terms, priors) {
  parameters <- columns <- 0
  for (k in seq_along(terms)) {
    term <- terms[[k]]
    limits <- vapply(names(term$par), function(name) c(BOUNDS[[name]], -Inf, Inf)[1:2], numeric(2))
    terms[[k]] <- c(term, list(
      at = parameters + seq_along(term$par), columns = columns + seq_len(term$categories),
      lower = limits[1, ], upper = limits[2, ], priors = as.list(priors[priors$term == k, ])
    ))
    parameters <- parameters + length(term$par)
    columns <- columns + term$categories
  }
  terms
}

# Working parameters are `constant + loadings %*% free`, which covers anchors, shared values,
# rating scales and the LLTM alike.
read_design <- function(folder, terms) {
  design <- read_table(folder, "design")
  keys <- unlist(lapply(terms, function(term) paste(term$term, names(term$par))))
  whole <- Matrix::sparseMatrix(
    match(paste(design$term, design$parameter), keys), design$free + 1,
    x = as.numeric(design$weight), dims = c(length(keys), max(design$free) + 1)
  )
  loadings <- whole[, -1, drop = FALSE]
  # A free parameter has the bounds of the first working parameter that it moves.
  first <- loadings@i[utils::head(loadings@p, -1) + 1] + 1
  list(
    constant = whole[, 1], loadings = loadings, moves = Matrix::rowSums(loadings != 0) > 0,
    lower = field(terms, "lower")[first], upper = field(terms, "upper")[first]
  )
}

blocks <- function(rows) split(rows, (seq_along(rows) - 1) %/% BLOCK_ROWS)

# The terms with other working parameters.
holding <- function(terms, par) lapply(terms, function(term) replace(term, "par", list(par[term$at])))
