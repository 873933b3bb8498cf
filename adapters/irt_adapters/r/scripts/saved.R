# ---- A validator's own saved fit ---------------------------------------------------------------------

# A fault that the user can mend, as against a failure of R.
refuse <- function(...) stop(errorCondition(paste0(...), class = "refusal"))

read_saved <- function(path) {
  tryCatch(readRDS(path), error = function(error) refuse("The saved fit cannot be read. Write it with saveRDS()."))
}

refuse_saved <- function(fit) {
  refuse(
    "The saved object has the class ", class(fit)[1], ". Give a fit from mirt() or multipleGroup(), ",
    "or with --engine ltm one from rasch(), ltm(), tpm(), grm() or gpcm()."
  )
}

# The saved fit's name for each of our items. read.csv() may have tidied the names.
saved_names <- function(case, theirs) {
  ours <- field(case$items, "name")
  found <- ifelse(ours %in% theirs, ours, make.names(ours))
  if (all(found %in% theirs) && !anyDuplicated(found)) return(found)
  refuse(
    "The saved fit has no item ", toString(utils::head(ours[!found %in% theirs | duplicated(found)], 8)),
    ". Its items are ", toString(utils::head(theirs, 8)), ". Give the columns the same names in both."
  )
}

check_same_model <- function(item, model, categories) {
  alike <- model == item$model || (item$model == "dichotomous" && model %in% c("graded", "gpcm"))
  if (alike && categories == item$categories) return(invisible())
  refuse(
    item$name, " is ", model, " with ", categories, " categories in R's fit, but ", item$model, " with ",
    item$categories, " in irtflow's. Choose the same model with --model."
  )
}
