"""Doublethink as a kind of analysis."""

from posterity.arrays import Arrays
from posterity.cohorts.files import MORE_FILES
from posterity.columns import Caution, ChanceError, Log10
from posterity.errors import InputError
from posterity.kind import EVERY_ROW, EarlierSlot, FileSlot, Job, Listing, LongKind, PriorSlot
from posterity.kinds.doublethink import report
from posterity.kinds.doublethink.figures import FIGURES
from posterity.kinds.doublethink.manuscript import manuscript
from posterity.kinds.doublethink.paragraph import paragraph
from posterity.kinds.doublethink.reading import PREVIEW_LABELS, PREVIEW_LISTINGS, preview
from posterity.methods.doublethink import analysis
from posterity.methods.doublethink.options import Options
from posterity.methods.doublethink.prepare.design_info import Change
from posterity.methods.doublethink.report.evidence import COLUMNS, COLUMNS_SHOWN, STRONGEST_FIRST
from posterity.result import Result
from posterity.stages import Computation

_EFFECT = ("effect", "effect_sd", "caution")


def _options(job: Job[Options]) -> Options:
    return job.parameters.with_prior(job.prior)


def _chains_to_extend(job: Job[Options]) -> Arrays | None:
    if len(job.earlier) > 1:
        raise InputError("Only one run can be extended at a time.", field="earlier")
    return job.earlier[0].attachments if job.earlier else None


def _check(job: Job[Options]) -> None:
    analysis.check(job.files, _options(job), _chains_to_extend(job))


def _plan(job: Job[Options]) -> Computation[Result]:
    return analysis.plan_analysis(job.files, _options(job), _chains_to_extend(job)).then(
        report.as_result
    )


KIND = LongKind(
    name="doublethink",
    question="Which of many correlated variables directly affect an outcome?",
    parameters=Options,
    files=(
        FileSlot(help="A table with a row for each person."),
        *(FileSlot(name=name, help=words, required=False) for name, words in MORE_FILES.items()),
    ),
    prior=PriorSlot(
        forms=("doublethink",),
        help="Doublethink's mu and h, as doublethink:MU,H or a stored prior's name.",
        required=False,
    ),
    earlier=EarlierSlot(
        kinds=("doublethink",),
        help="A sampled run of the same table and prior, whose chains are carried on.",
        required=False,
    ),
    method=paragraph,
    check=_check,
    preview=lambda job: preview(job.files, _options(job)),
    plan=_plan,
    listings=(
        Listing(
            table="discoveries",
            columns=("discovery", *COLUMNS_SHOWN, "likeliest", "caution"),
            strongest_first=STRONGEST_FIRST,
            finding="columns",
            standing_out=EVERY_ROW,
            is_answer=True,
        ),
        Listing(
            table="effects",
            columns=(
                *("column", "label", "level", "cases", "total", "person_time"),
                *("adjusted", "crude", "role", "note", "caution"),
            ),
            is_answer=True,
        ),
        Listing(
            table="withheld_effects",
            columns=("column", "level", "cases", "total", "person_time", "adjusted", "crude"),
            is_answer=True,
        ),
        Listing(
            table="proportional_hazards",
            columns=("column", "verdict", "p_value", "change"),
            is_answer=True,
        ),
        Listing(
            table="members",
            columns=("discovery", "variable", "label", "role", "share", "effect", "caution"),
        ),
        Listing(
            table="variables",
            columns=("variable", "label", *COLUMNS_SHOWN, *_EFFECT, "confirmation"),
            strongest_first=STRONGEST_FIRST,
            finding="variable",
            standing_out="pip>=0.5",
        ),
        Listing(
            table="groups",
            columns=("group", "origin", *COLUMNS_SHOWN, "caution"),
            strongest_first=STRONGEST_FIRST,
            finding="columns",
        ),
        Listing(table="changes", columns=Change._fields, finding="column"),
        Listing(table="flow", columns=("unit", "step", "count")),
        *PREVIEW_LISTINGS,
    ),
    quoting_tables=("preparation", "excluded_rows", "withheld_effects"),
    columns={
        **PREVIEW_LABELS,
        **COLUMNS,
        "n": "rows used",
        "n_cases": "cases",
        "n_left_out": "rows left out",
        "left_out": "why",
        "n_effects": "columns with an effect size",
        "also_adjusted_for": "effects also adjusted for",
        "n_groups_asked": "groups asked for",
        "n_variables": "variables",
        "n_pairs": "pairs",
        "n_rare_flags": "rare flags",
        "screened_odds": "their prior odds, in all",
        "n_admitted": "of those, in the working set",
        "sum_outside": "probability outside it, in all",
        "largest_outside": "probability outside it, at most",
        "n_discoveries": "discoveries",
        "n_clusters": "clusters",
        "n_rows": "rows",
        "changes": "dropped, filled or recoded",
        "confirmation": Caution(),
        "n_chains": "chains",
        "n_draws": "draws",
        "r_hat": "R-hat",
        "ess": "effective sample size",
        "max_pip_se": ChanceError("largest SE"),
        "target_se": "target SE",
        "models": "best models",
        "sizes": "model sizes",
        "log10_odds_to_best": Log10("weight beside the best"),
        "effect": "averaged coefficient",
        "effect_sd": "SD",
        "flow": "flow of rows and columns",
        "person_time": "person-time",
        "withheld_effects": "withheld from effects, and not to be shared",
        "p_value": "P",
        "n_for_prior": "n in the prior",
        "median_follow_up": "median follow-up, about",
        "n_strata": "number of strata",
        "tau": "posterior odds for a discovery",
    },
    figures=FIGURES,
    details=report.details,
    manuscript=manuscript,
)
