"""The presets. Each is a list of steps with the settings that suit them, and no other file knows which is running.

To add one, write a module with a function from the settings to a list of `steps.Step`, as `paper_steps` below is, and
add one line to PRESETS:

    Preset("toy", "gicf_jobs.pipeline.toy:toy_steps", defaults={"pretrain.steps": 10}),

The last step is a `train` step that writes the model. The functions here import their steps only when they are called,
since `gicf --help` reads this file and must not wait for Spark.
"""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from gicf_core.errors import InputError
from gicf_jobs.config import NeutralSettings, PretrainSettings, Settings, TrainSettings

if TYPE_CHECKING:
    from gicf_jobs.pipeline.steps import Step

PAPER_VARIANCE = 2.0
"""The paper fixes gamma but not the vectors' scale. At this one its band leaves about its 76% of sentences labelled."""


@dataclass(frozen=True)
class Preset:
    """A way to train a model, which `--preset` chooses by name."""

    name: str
    steps: Callable[[Settings], list[Step]] | str
    """The function that lists its steps, or where to import it from, as `module:function`."""
    defaults: Mapping[str, object] = field(default_factory=dict)
    """Values, by dotted key, for the settings that the user leaves unset."""
    may_download: bool = True
    """If not, `gicf run` neither falls back to the starter model nor fetches a topic encoder unasked."""


def accurate_steps(settings: Settings) -> list[Step]:
    """A pretrained transformer under a GICF head. With `cascade.share`, a CNN then takes over the easy sentences."""
    from gicf_jobs.pipeline import cascade, prepare
    from gicf_jobs.pipeline.pretrain import job as pretrain
    from gicf_jobs.pipeline.pretrain import teach
    from gicf_jobs.pipeline.steps import as_helper

    steps = [prepare.step("literal"), *_transformer_steps()]
    if not settings.cascade.share:
        return steps
    *earlier, train_step = steps
    student_steps = [teach.from_trained_teacher(model_step="full.train", vectors_step="embed"), pretrain.student_cnn()]
    return [
        *earlier,
        replace(train_step, part="full", folder="full"),
        *as_helper("student", student_steps, _helper_settings(settings, FAST), command="train"),
        cascade.step(full_step="full.train", student_step="student.pretrain"),
    ]


def fast_steps(settings: Settings) -> list[Step]:
    """A small CNN, taught by `teacher.model`, or else by an `accurate` model that is trained first."""
    from gicf_jobs.pipeline import distil, embed, prepare, train
    from gicf_jobs.pipeline.pretrain import job as pretrain
    from gicf_jobs.pipeline.pretrain import teach
    from gicf_jobs.pipeline.steps import as_helper

    if settings.teacher.model:
        teaching = [teach.from_named_teacher(settings.teacher.model, settings)]
    else:
        teaching = [
            *as_helper("teacher", _transformer_steps(), _helper_settings(settings, ACCURATE), command="pretrain"),
            teach.from_trained_teacher(model_step="teacher.train", vectors_step="teacher.embed"),
        ]
    topic_encoder = [distil.step()] if settings.topics.enabled else []
    # A CNN's few features hold little but sentiment, so it cannot learn requests, and has only their cue patterns.
    method = train.TrainingMethod(has_rich_encoder=False)
    return [
        prepare.step("literal"),
        *teaching,
        pretrain.student_cnn(),
        embed.step(),
        *topic_encoder,
        train.step(method, further_encoders=[step.name for step in topic_encoder]),
    ]


def paper_steps(settings: Settings) -> list[Step]:
    """The method of Kotzias et al.: their CNN, trained from scratch, under a plain GICF head."""
    from gicf_jobs.pipeline import embed, prepare, train
    from gicf_jobs.pipeline.pretrain import job as pretrain

    if settings.precision not in ("auto", "float32"):
        raise InputError("The paper's CNN runs in float32. Leave precision unset.")
    method = train.TrainingMethod(
        normalise_kernel=False, total_variance=PAPER_VARIANCE, reads_context=False, has_rich_encoder=False
    )
    return [prepare.step("paper"), pretrain.review_cnn(), embed.step(), train.step(method)]


def _transformer_steps() -> list[Step]:
    """From prepared reviews to a model on a pretrained transformer."""
    from gicf_jobs.pipeline import embed, train
    from gicf_jobs.pipeline.pretrain import job as pretrain

    offline_advice = f"Or use --preset {PAPER.name}, which downloads nothing."
    return [pretrain.transformer(offline_advice), embed.step(), train.step(train.TrainingMethod())]


# docs/method.md gives the reasons for these defaults, and says which of the paper's are its own.
ACCURATE = Preset("accurate", accurate_steps)
FAST = Preset(
    "fast",
    fast_steps,
    defaults={
        "pretrain.steps": 3_000,
        "pretrain.learning_rate": 0.0015,
        "train.max_reviews": 20_000,
        "train.epochs": 1,
    },
)
PAPER = Preset(
    "paper",
    paper_steps,
    defaults={
        "prepare.labels": "binary",
        "prepare.min_count": 5,
        "pretrain.steps": 2_500,
        "pretrain.batch_reviews": 50,
        "pretrain.learning_rate": 0.006,
        "train.max_reviews": 50_000,
        "train.group_weight": 0.04,
        "train.gamma": 1.0,
        "train.steps_per_batch": 7,
        "train.learning_rate": 0.03,
        "train.weight_decay": 0.0,
        "neutral.band": 0.048,
    },
    may_download=False,
)

PRESETS = [
    ACCURATE,  # The first is the default.
    FAST,
    PAPER,
]


def describe_presets() -> str:
    """The presets' names as a phrase, for help and messages."""
    default, *middle, last = (preset.name for preset in PRESETS)
    return ", ".join([f"{default} (the default)", *middle]) + f" or {last}"


def preset_of(settings: Settings) -> Preset:
    """The preset that the settings name, or the default one if they name none."""
    if settings.preset is None:
        return PRESETS[0]
    for preset in PRESETS:
        if preset.name == settings.preset:
            return preset
    raise InputError(f"preset: should be {describe_presets()}; got '{settings.preset}'.")


def apply_preset(settings: Settings) -> Settings:
    """The settings, with their preset's name and its defaults for whatever the user left unset."""
    preset = preset_of(settings)
    return settings.model_copy(update={"preset": preset.name}).with_defaults(preset.defaults)


def steps_for(settings: Settings) -> list[Step]:
    """The steps that train a model with these settings, in order."""
    preset = preset_of(settings)
    if settings.cascade.share and preset is not ACCURATE:
        raise InputError(f"cascade.share spares a transformer work, so it is for --preset {ACCURATE.name} alone.")
    list_steps = pkgutil.resolve_name(preset.steps) if isinstance(preset.steps, str) else preset.steps
    return list(list_steps(settings))


def _helper_settings(settings: Settings, preset: Preset) -> Settings:
    """The settings of a helper model, such as a teacher, that is trained as `preset` would train it.

    The user's `pretrain.`, `train.` and `neutral.` values are meant for the run's own model, so the helper has the
    defaults. Only the number of workers carries over, since it is about the cluster.
    """
    reset = {
        "preset": preset.name,
        "pretrain": PretrainSettings.model_validate({"workers": settings.pretrain.workers}),
        "train": TrainSettings(),
        "neutral": NeutralSettings(),
    }
    return apply_preset(settings.model_copy(update=reset))
