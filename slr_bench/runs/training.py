"""The method of every neural model: what it needs checked, and what makes one run of it another."""

from slr_bench.config.settings import Settings
from slr_bench.data.preprocessing import Augmenter, Preprocessing
from slr_bench.data.restoring import preprocessing_for
from slr_bench.errors import InputError
from slr_bench.hub import hub_address
from slr_bench.manifest import Manifest
from slr_bench.models import check_model, find_spec, resolve_weights
from slr_bench.models.weights.sources import as_trained
from slr_bench.plugins import revision_of, takes
from slr_bench.results.record import Record
from slr_bench.runs.estimating import estimate_training
from slr_bench.runs.fitting import Fitting
from slr_bench.runs.method import Estimate, Job, Method, Once, Turn
from slr_bench.runs.outputs import too_long
from slr_bench.tasks.own_loss import loss_mixes_clips
from slr_bench.training.hardware import Hardware
from slr_bench.training.optimisation import check_optimizer
from slr_bench.training.tracking import check_logger


class Training(Method):
    def __init__(self, settings: Settings, once: Once) -> None:
        model, trainer = settings.model, settings.trainer
        spec = once(find_spec, once(as_trained, model.blueprint, model.weights))
        if spec.inputs != model.inputs:
            raise InputError(f"{model.name} reads {spec.inputs}. Leave out model.inputs={model.inputs}.")
        if settings.recipe.loss == "binary_steps" and not spec.peaks:
            raise InputError(f"{model.name} gives no logits for each step. Set recipe.loss=cross_entropy.")
        facts = once(
            check_model,
            model.blueprint,
            frames=settings.sampler.frames,
            size=settings.transform.size,
            task=settings.task.name,
            probe=trainer.probe,
            weights=model.weights,
        )
        once(check_optimizer, settings.optimizer.code, settings.recipe)
        check_logger(settings.logger)
        self._revision, self.source = spec.revision, once(resolve_weights, model.blueprint, model.weights)
        self._model_mixes = facts.mixes_clips and not trainer.probe  # a frozen encoder's norms are fixed
        self.skips_parameters = facts.unused_parameters or bool(model.net)  # a user's may, in some steps
        if hub_address(model.weights):  # jobs then need no network, and all get one revision
            fetched = model.model_copy(update={"weights": str(self.source_folder)})
            settings = settings.model_copy(update={"model": fetched})
        self.settings = settings

    @property
    def code(self) -> object:
        return [self.settings.model.net, *self._other_code]

    @property
    def _other_code(self) -> list[object]:
        """A dataset's code is left out, as all that it can change is in the data's fingerprint."""
        settings = self.settings
        return [settings.model.options, settings.sampler.code, settings.loss.code, settings.optimizer.code]

    def inputs(self, manifest: Manifest) -> Preprocessing:
        preprocessing = preprocessing_for(self.settings, manifest.fps)
        preprocessing.augmenter(self.settings.recipe, self.settings.seed)  # refuses a recipe that misfits
        return preprocessing

    def augmenter(self, job: Job) -> Augmenter:
        return job.inputs.augmenter(self.settings.recipe, self.settings.seed)

    def norm_size(self, manifest: Manifest) -> int | None:
        """The clips that must share a pass; None if a batch may be split freely."""
        settings, loss = self.settings, self.settings.loss.code
        loss_mixes = loss and loss_mixes_clips(loss, len(manifest.classes), settings.recipe.label_smoothing)
        trainer = settings.trainer
        return trainer.batch_norm_size or trainer.batch_size if self._model_mixes or loss_mixes else None

    def check(self, manifest: Manifest) -> None:
        trainer, norm = self.settings.trainer, self.norm_size(manifest)
        if min(trainer.batch_size, len(manifest.split("train"))) < trainer.devices:
            raise InputError(
                f"trainer.devices={trainer.devices} leaves some devices without a clip. trainer.batch_size "
                "counts the clips of all devices together: raise it, or use fewer."
            )
        if norm and norm != trainer.batch_size and (trainer.batch_size % norm or norm % trainer.devices):
            raise InputError(
                f"trainer.batch_norm_size={norm} must divide trainer.batch_size={trainer.batch_size}, and be "
                f"a multiple of trainer.devices={trainer.devices}, so that batch norm always sees that many."
            )
        choosing = {"sweep.halving": self.settings.sweep.halving, "trainer.patience": trainer.patience}
        for key, value in choosing.items():
            if value and not manifest.split("val"):
                raise InputError(
                    f"{key} chooses on validation, and the protocol {manifest.protocol} has none. "
                    "Choose another protocol."
                )

    def describe(self, record: Record, manifest: Manifest) -> None:
        config, loss = record.config, self.settings.loss.code
        config["trainer"].pop("batch_norm_size", None)
        if norm := self.norm_size(manifest):  # then the size of a pass changes nothing but memory
            config["trainer"] |= {"batch_norm_size": norm, "micro_batch_size": None}
        if loss and not takes(loss, "label_smoothing"):
            config["recipe"]["label_smoothing"] = 0.0
        if self._revision:
            config["model"]["revision"] = self._revision
        if code := revision_of(self._other_code):
            config["code"] = code
        record.too_long = too_long(self.settings, manifest)

    def estimate(self, job: Job, epochs_done: int, once: Once) -> Estimate:
        return estimate_training(job, epochs_done, once)

    def run(self, job: Job, record: Record, hardware: Hardware, turn: Turn) -> None:
        Fitting(job, record, hardware, turn, skips_parameters=self.skips_parameters).complete()
