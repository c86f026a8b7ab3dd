"""The sentence of every notice, by its code. `wording` explains the braces and the brackets."""

# These fields name samples, so a report leaves them out.
PRIVATE_FIELDS = {"sample", "other_sample", "samples", "cells", "full_text"}

CATALOGUE = {
    # Reading
    "annotation_columns": "Left out {names:#column} of annotation in {source:file}: "
    "{names:list10}.",
    "plink_columns": "Left out PLINK's columns {columns:list} of {source:file}.",
    "ignored_samples": "Left out {count:#sample} of {source:file}.",
    "repeated_names": "{source:file} repeats the names {names:list}. The repeats were numbered in "
    "their order, by adding .1, .2 and so on.",
    "responses_among_predictors": "The responses {names:list} were left out of the predictors.",
    "dropped_covariates": "Dropped {names:#constant or collinear covariate}: {names:list}.",
    "possible_missing_code": "In {source:file}, {value} lies apart from the other values of "
    "{columns:list}. If it marks a missing value, give {codes:--na}.",
    "different_orders": "{first:file} and {second:file} list their ids in different orders, and "
    "their rows were paired by position as asked.",
    "no_shared_ids": "{first:file} and {second:file} share no ids, so their rows were paired by "
    "position.",
    "joined_by_row_numbers": "Row numbers served as ids to join {first:file} and {second:file}.",
    "matched_loosely": "The ids of {first:file} and {second:file} were matched loosely[, such as "
    "'{sample}' with '{other_sample}'].",
    "unmatched_ids": "Left out: {tables:clauses}.[{unstored:if} The result keeps no such id.]",
    "ids_only_in": "{count:#id} only in {source:file}[ ({samples:list100})]",
    "absent_rows": "{source:file} has no row for {count:#sample}[{predicted:if}, which X alone "
    "predicts].",
    "sheet_by_position": "The ids of {source:file} differ from the result's. Its rows were paired "
    "by position, under {--match=position}.",
    "subset": "{--subset} kept {count:,} of the {total:#sample}.",
    "below_limit": "{source:file} has {count:#value} below a detection limit. Each was replaced by "
    "[{half:if}half of ]its limit.",
    "dates_as_factor": "The covariate '{column}' holds dates, which became a factor of "
    "{count:#level}. A new sample of another date needs {--new-levels=average}. For a trend, give "
    "the days as numbers.",
    # The data
    "missing_responses": "Y lacks {count:#value} ({percent:.3g}%). All the observed values were "
    "used, and none was imputed.",
    "scarce_responses": "Fewer than {fewest} samples have a value of {names:list}, which is too "
    "few to trust the coefficients or the errors of such a response.",
    "missing_predictors": "X lacks {count:#value}. Each gap was filled with its predictor's mean "
    "[{conditional:if}given the correlated predictors|in the training samples].",
    "constant_responses": "Responses that are constant[{adjusted:if}, or fully explained by the "
    "covariates,] get no predictors: {names:list}.",
    "constant_predictors": "Predictors that are constant[{adjusted:if}, or fully explained by the "
    "covariates,] are left out of the model: {names:list}.",
    "duplicated_predictors": "Some predictors are identical, so their effects cannot be told "
    "apart: {names:list}.",
    "duplicated_samples": "Duplicated samples: {count:,} that [{count:many}repeat|repeats] "
    "another[ (such as {samples:list})]. [{dropped:if}Only the first of each was used. If they are "
    "repeated measures, give {--groups}.|{separated:if}The folds separate some copies, which "
    "makes the error too low.|Copies were kept together, so that none was used to predict "
    "another.]",
    "extreme_values": "[{count:many}{count:,} values lie far from the rest of their columns|One "
    "value lies far from the rest of its column][: {cells:clauses}; and {more:,} more|: "
    "{cells:clauses}|, in {columns:list}]. Such a value can dominate the fit and its error, so "
    "check that it is right.",
    "extreme_cell": "'{column}' is {value:.4g} in sample '{sample}' ({distance:,.0f} SD away)",
    "undetermined_responses": "Some effects of the covariates on {names:list} cannot be estimated, "
    "as when a response has no value at one level. They are left empty, and so are the "
    "predictions that need them.",
    # The model and its fits
    "pure_noise_predictors": "{--error-variance} is at least the whole variance of {names:list}. "
    "Such a predictor is treated as pure noise.",
    "few_remeasured": "Only {count:#sample} had more than one measurement, so the errors are "
    "poorly known, and the corrected effects can be far off. Compare them with those of a run "
    "without {--calibrate}.",
    "seldom_remeasured": "Fewer than {least} samples have a second value of {names:list}, so the "
    "error cannot be estimated. Such a predictor is taken as exact. If it is not, its effect is "
    "underestimated, and a part goes to the predictors that correlate with it.",
    "unreliable_predictors": "The reliability of {names:list} is below {least:g}, which is too "
    "low to correct. Such a predictor keeps its measured values, so its effect is "
    "underestimated.",
    "relative_error_variance": "The tuned error variance is a share of each predictor's variance. "
    "{--error-variance} takes X's own units, so multiply the share by that variance before you "
    "give it.",
    "unsuitable_concavity": "The default concavity suits predictors of variance 1, but these have "
    "a variance of about {variance:.2g}. Standardise them with {--scale=x}.",
    "one_response_variances": "With one response the two variances cannot be told apart, so "
    "sigma2^2 is the whole residual variance.",
    "no_noise_variance": "The likelihood is greatest as sigma2^2 goes to 0, so these data cannot "
    "estimate it.",
    "diverged": "On {count:#path} the coefficients diverged, as they can under SCAD or MCP at a "
    "small tau. Such a path ends at the diverged fit, which is never selected.",
    "unconverged": "[{count:#fit} did not converge, which kept {points:#grid point} from being "
    "selected|{count:,} of {total:#fit} did not converge]. Raise {--max-iter}.",
    "no_minimum": "CoCoLasso has no usable minimum below some lambda, so its path ends "
    "there.[{falling:if} The error was still falling, so the error variance may be too large.]",
    # The selected model
    "no_signal": "The model predicts no better than the empty model, once chance and the choice "
    "among many fits are allowed for. Do not interpret its coefficients.",
    "criterion_at_edge": "The criterion is least at the smallest lambda at which it could be "
    "computed. Try smaller values, or use mcreg cv if the model is already large.",
    "look_ahead_cut_short": "To save memory, the look-ahead along lambda was cut short, so a lower "
    "error at a much smaller lambda cannot be ruled out. Give {--lambda-ratio} to go further.",
    "smallest_lambda": "The best lambda[{by_response:if} of some responses] is the smallest, at "
    "the edge of the grid. [{own_grid:if}Try smaller values|These data need almost no penalty].",
    "largest_lambda": "The best lambda[{by_response:if} of some responses] is the largest, at the "
    "edge of the grid. Try larger values.",
    "smallest_tau": "The best tau is the smallest, at the edge of the grid. Give {--tau} smaller "
    "values.",
    "largest_tau": "The best tau is the largest, at the edge of the grid. Add inf to {--tau}.",
    "largest_error_variance": "The best error variance is the largest tried. Give "
    "{--error-variance} larger values.",
    "largest_rank": "The best rank is the largest tried. List larger ranks, or give {--rank=auto}.",
    "dominant_samples": "{shares:sentences}. Check [{shares:many}their|its] values.",
    "share_of_error": "[Sample '{sample}' alone|One sample] makes up {share:.0%} of the error"
    "[, most of all in '{response}']",
    "responses_constant_in_a_fold": "Responses that are constant or missing in a training fold "
    "were predicted there without predictors: {names:list}.",
    "unscored_samples": "The error leaves out {count:#sample} with a level of a covariate that the "
    "other folds lack, since no model could have predicted that level.",
    # compare, infer, stability and study
    "method_unconverged": "For {method},[ in {times} of {tests:#test}| in {times} of "
    "{replicates:#replicate}] some fits did not converge. Raise {--max-iter}.",
    "method_at_smallest_lambda": "For {method},[ in {times} of {tests:#test}| in {times} of "
    "{replicates:#replicate}] the best lambda was the smallest of its grid.",
    "random_inner_folds": "The inner folds were random. If {--foldid} keeps the samples of a "
    "subject together, name the subjects with {--groups}, so that the inner folds do too.",
    "untested_responses": "Not tested, with fewer than {fewest} samples or groups to spare: "
    "{names:list}.",
    "averaged_replicates": "Rows of X that share their responses were averaged, which left "
    "{count:#sample}.",
    "small_study": "With only {count} independent samples for so many predictors, most real "
    "effects are likely to be missed, and their intervals can be too narrow.",
    "aliased_effects": "No estimate is given for {count:#effect}, since the predictor does not "
    "vary among the samples with that response, once the covariates are held fixed.",
    "constant_sum": "The predictors {names:list} add up to a constant, so none of them can change "
    "while the others are held fixed. Leave one out as the reference, as with "
    "{reference:--ignore}.",
    "unused_by_infer": "infer has no use for [{foldid:if}{--foldid}|{variances:if}the error "
    "variances without {--calibrate}|penalty factors other than 0].",
    "short_paths": "In {count} half-samples the path ended before {per_half} candidates had "
    "entered. The bound still holds.",
    # New samples
    "names_matched_loosely": "The columns of {source:file} were matched loosely to the model's.",
    "new_levels": "The model was not fitted with the levels {levels:list} of '{column}', so "
    "{count:#sample} had the training average of that covariate.",
    "absent_predictors": "The new samples lack {columns:#predictor} that the model uses: "
    "{columns:list}. Each got its training mean. They have {share:.0%} of the model's squared "
    "standardised coefficients, and the intervals do not allow for that loss.",
    "unmeasured_samples": "Almost no predictor was measured in {count:#sample}[: {samples:list}]. "
    "[{withheld:if}Their predictions are left empty.|Do not trust their predictions.]",
    "shifted_samples": "The new samples as a whole are shifted in {columns:#predictor} that the "
    "model uses, by up to {distance:.2g} training standard deviations: {columns:list}. Check that "
    "they were coded and processed as the training samples were.",
    "training_samples_scored": "{count:,} of the {total:#sample} in {--truth} were used in "
    "training, so these errors are too low. Leave them out to judge the model.",
    "columns_by_position": "The columns of {source:file} were matched to the model's by position.",
    "unknown_alleles": "[{source:file}|The model] does not say which alleles it counts, so they "
    "were taken to be the same in training and in the new samples.",
    "flipped_alleles": "{source:file} counts the other allele of {count:#variant}. Those counts "
    "were flipped to match the model.",
    "imputed_values": "{source:file} lacks {count:#value} that the model uses. Each gap was filled "
    "with its predictor's mean in the training samples.",
    "unknown_responses": "Left out {columns:#column} of {source:file} that the model does not "
    "predict: {columns:list}.",
    "extrapolation": "{count:#sample} [{count:many}lie|lies] far outside the training data[: "
    "{cells:clauses}][ and {more:,} more]. [{withheld:if}The predictions that this affects are "
    "left empty, and are not scored. Check the units and the preprocessing, or give "
    "{--extrapolate=}.|Do not trust their predictions.]",
    "extrapolated_sample": "'{sample}' (by '{variable}')",
    "undetermined_predictions": "The predictions of {responses:list} are empty for "
    "{count:#sample}, since no training sample had that response at that level of the covariates.",
    "surprising_given": "The given {responses:list} of {count:#sample}[ ({samples:list3})] differ "
    "from what X predicts by far more than in any training sample. Check their units and their "
    "order, since the other predictions follow them.",
    "empty_intervals": "An interval at the level {level:g} needs {needed:,} training {units}. The "
    "intervals of {responses:list} are empty for lack of them.",
    "unlike_training": "The diagnostics flag {count:,} of {total:#new sample} as unlike the "
    "training data.[{unlisted:if} Give {--diagnostics} to list them.]",
    # Plots
    "missing_glyphs": "The font lacks some characters of the names. An .svg file can show them.",
    "figure_too_small": "The figure is too small for its labels. Give it a larger width or height.",
    # A notice that comes with its own `text` is shown as it is.
    "other": "[{full_text}|{text}]",
}
