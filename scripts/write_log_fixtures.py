"""Writes tests/stored/logs with the real loggers, so that the tests need none of them but tensorboard.

Needs: pip install transformers accelerate tensorboard lightning keras mlflow-skinny sqlalchemy alembic

A tiny model learns to copy six tokens. The causal arm is trained on every token, the prefix arm on the copy alone.
"""

import os
import re
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import chdir, closing
from pathlib import Path
from typing import Any

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger, TensorBoardLogger
from mlflow import MlflowClient
from torch.utils.data import DataLoader
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainerCallback, TrainingArguments, set_seed

TARGET = Path(__file__).resolve().parents[1] / "tests/stored/logs"
ARMS, SEEDS = ("prefix", "causal"), range(3)
HALF, STEPS, EVERY = 6, 120, 20


def examples(arm: str, count: int, seed: int) -> list[dict[str, torch.Tensor]]:
    rows = torch.randint(16, (count, HALF), generator=torch.Generator().manual_seed(seed)).repeat(1, 2)
    labels = rows.clone()
    if arm == "prefix":
        labels[:, :HALF] = -100
    return [{"input_ids": row, "labels": label} for row, label in zip(rows, labels, strict=True)]


def new_model(seed: int) -> GPT2LMHeadModel:
    set_seed(seed)
    sizes = {"vocab_size": 16, "n_positions": 2 * HALF, "n_embd": 32, "n_layer": 1, "n_head": 2}
    return GPT2LMHeadModel(GPT2Config(**sizes, bos_token_id=0, eos_token_id=0))


def copy_accuracy(logits: Any, labels: Any) -> float:
    return float((logits[:, HALF - 1 : -1].argmax(-1) == labels[:, HALF:]).sum() / (len(labels) * HALF))


class Crash(TrainerCallback):
    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if state.global_step == 90:
            raise InterruptedError


def trainer(arm: str, seed: int, folder: str, session: int = 0, **more: Any) -> Trainer:
    os.environ["TENSORBOARD_LOGGING_DIR"] = f"{folder}/runs/Jan05_10-0{session}-00_host"
    settings = {
        "max_steps": STEPS,
        "per_device_train_batch_size": 32,
        "per_device_eval_batch_size": 200,
        "learning_rate": 2e-3,
        "eval_strategy": "steps",
        "logging_steps": EVERY,
        "save_steps": 60,
        "include_num_input_tokens_seen": "all",
    }
    return Trainer(
        new_model(seed),
        TrainingArguments(folder, seed=seed, report_to="tensorboard", disable_tqdm=True, **settings | more),
        train_dataset=examples(arm, 1280, 0),
        eval_dataset=examples("prefix", 200, 1),
        compute_metrics=lambda found: {"accuracy": copy_accuracy(found.predictions, found.label_ids)},
    )


def trainer_runs() -> None:
    for arm in ARMS:
        for seed in SEEDS:
            folder = f"trainer/{arm}-{seed}"
            run = trainer(arm, seed, folder)
            if (arm, seed) != ("causal", 1):
                run.train()
                continue
            run.add_callback(Crash())
            try:
                run.train()
            except InterruptedError:
                shutil.copytree(folder, "trainer-crashed")
            trainer(arm, seed, folder, session=1).train(resume_from_checkpoint=True)
    # The lowest accuracy counts as the best here, so that the best checkpoint is not the last.
    best = {"load_best_model_at_end": True, "metric_for_best_model": "accuracy", "greater_is_better": False}
    run = trainer("prefix", 7, "trainer-reloaded", save_steps=EVERY, save_total_limit=1, **best)
    run.train()
    run.evaluate()
    run.evaluate(metric_key_prefix="test")
    run.save_state()


def short_trainer_runs() -> None:
    """Batches of 32 with and without accumulation, and a folder in which a longer run left a checkpoint."""
    short = {"max_steps": 8, "logging_steps": 4, "save_steps": 4, "include_num_input_tokens_seen": "no"}
    for folder, size, times in (("32x1", 32, 1), ("16x2", 16, 2), ("32x2", 32, 2)):
        batch = {"per_device_train_batch_size": size, "gradient_accumulation_steps": times}
        run = trainer("causal", 0, f"trainer-batch/{folder}", **short | batch | {"save_strategy": "no"})
        run.train()
        run.save_state()
    trainer("causal", 0, "trainer-stale", **short).train()
    run = trainer("causal", 1, "trainer-stale", session=1, **short | {"max_steps": 4})
    run.train()
    run.save_state()


class Copier(lightning.LightningModule):
    def __init__(self, objective: str, seed: int, batch_size: int = 32) -> None:
        super().__init__()
        self.save_hyperparameters()
        self.model = new_model(seed).train()

    def training_step(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        loss = self.model(**batch).loss
        self.log("train_loss", loss)
        return loss

    def validation_step(self, batch: dict[str, torch.Tensor]) -> None:
        self.log("val_acc", copy_accuracy(self.model(**batch).logits, batch["labels"]))

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters(), 1e-3)


def lightning_runs() -> None:
    for arm in ARMS:
        for seed in SEEDS:
            loggers = [CSVLogger("lightning", arm, seed), TensorBoardLogger("lightning", arm, seed)]
            quiet = {"enable_checkpointing": False, "enable_progress_bar": False, "enable_model_summary": False}
            run = lightning.Trainer(logger=loggers, max_steps=STEPS, log_every_n_steps=EVERY, **quiet)
            test = DataLoader(examples("prefix", 200, 1), 200)
            run.fit(Copier(arm, seed), DataLoader(examples(arm, 1280, 0), 32, shuffle=True), test)
    # Here too the lowest accuracy counts as the best.
    best = ModelCheckpoint("weights", monitor="val_acc", mode="min")
    loggers = [CSVLogger("lightning-best", "", 0), TensorBoardLogger("lightning-best", "", 0)]
    quiet["enable_checkpointing"] = True
    run = lightning.Trainer(logger=loggers, max_steps=STEPS, log_every_n_steps=EVERY, callbacks=[best], **quiet)
    run.fit(Copier("prefix", 0), DataLoader(examples("prefix", 1280, 0), 32, shuffle=True), test)
    run.validate(dataloaders=test, ckpt_path="best", verbose=False)


def keras_runs() -> None:
    """Keras logs by the epoch, and here validates after every second one."""
    os.environ["KERAS_BACKEND"] = "torch"
    import keras

    points = torch.randn(256, 4, generator=torch.Generator().manual_seed(0))
    data = points.numpy(), (points.sum(1) > 0).long().numpy()
    for epochs in (4, 6):
        keras.utils.set_random_seed(epochs)
        model = keras.Sequential([keras.layers.Dense(2, "softmax")])
        model.compile("sgd", "sparse_categorical_crossentropy", metrics=["accuracy"])
        Path(f"keras/{epochs}").mkdir(parents=True)
        log = keras.callbacks.CSVLogger(f"keras/{epochs}/metrics.csv")
        model.fit(*data, epochs=epochs, validation_data=data, validation_freq=2, callbacks=[log], verbose=0)


def made_up_runs() -> Iterator[tuple[str, int, list[tuple[int, float]], str]]:
    """Arm, seed, accuracy by step, and status. One run is resumed, one diverges and one fails."""
    for arm, top in (("masked", 0.7), ("causal", 0.6)):
        for seed in SEEDS:
            curve = [(10, 0.3 + seed / 100), (20, 0.5 + seed / 100), (30, round(top + seed / 100, 2))]
            yield arm, seed, [*curve[:2], (20, 0.45), curve[2]] if seed == 1 else curve, "FINISHED"
    yield "diverged", 5, [(10, 0.3), (20, float("inf")), (30, float("nan"))], "FINISHED"
    yield "failed", 6, [(10, 0.3)], "FAILED"
    yield "deleted", 7, [(10, 0.3)], "FINISHED"


def mlflow_runs(address: str) -> None:
    client = MlflowClient(address)
    experiment = client.create_experiment("pretraining", artifact_location="file:///artifacts")
    parent = client.create_run(experiment, run_name="masked-all").info.run_id  # It logs the mean of its children.
    client.log_param(parent, "objective", "masked")
    client.log_metric(parent, "eval/accuracy", 0.71, timestamp=1, step=30)
    client.set_terminated(parent)
    for arm, seed, curve, status in made_up_runs():
        tags = {"mlflow.parentRunId": parent} if arm == "masked" else {}
        run = client.create_run(experiment, run_name=f"{arm}-{seed}", tags=tags).info.run_id
        for name, value in {"objective": arm, "seed": seed, "batch_size": 64}.items():
            client.log_param(run, name, value)
        for time, (step, value) in enumerate(curve, 1):
            client.log_metric(run, "eval/accuracy", value, timestamp=time, step=step)
        client.set_terminated(run, status)
        if arm == "deleted":
            client.delete_run(run)


def dump_database() -> None:
    """The tables of runs as text, which is a hundredth of the database's size."""
    wanted = re.compile(r'(CREATE TABLE|INSERT INTO) "?(experiments|runs|params|metrics|tags)"? ')
    with closing(sqlite3.connect("mlflow.db")) as database:
        statements = [line for line in database.iterdump() if wanted.match(line) and "'Default'" not in line]
    (TARGET / "mlflow.sql").write_text("\n".join(statements) + "\n")


def keep_logs() -> None:
    """Without the weights, and without the name of this machine."""
    for unneeded in ("mlruns/0", *Path().glob("trainer-batch/*/runs")):
        shutil.rmtree(unneeded)
    for path in sorted(path for path in Path().rglob("*") if path.is_file()):
        is_log = path.name in ("trainer_state.json", "config.json", "metrics.csv", "hparams.yaml")
        if is_log or "tfevents" in path.name or path.parts[0] == "mlruns":
            name = re.sub(r"(tfevents\.\d+)\..*\.\d+\.(\d+)$", r"\1.host.1.\2", path.name)
            (TARGET / path.parent).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, TARGET / path.with_name(name))


def main() -> None:
    os.environ |= {"MLFLOW_ALLOW_FILE_STORE": "true", "MLFLOW_DISABLE_TELEMETRY": "true"}
    torch.set_num_threads(1)
    shutil.rmtree(TARGET, ignore_errors=True)
    TARGET.mkdir()
    (TARGET / ".gitattributes").write_text("* -text\n")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        trainer_runs()
        short_trainer_runs()
        lightning_runs()
        keras_runs()
        mlflow_runs(Path("mlruns").resolve().as_uri())
        mlflow_runs("sqlite:///mlflow.db")
        dump_database()
        keep_logs()


if __name__ == "__main__":
    main()
