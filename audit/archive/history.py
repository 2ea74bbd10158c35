"""How a run stands to the registrations and earlier runs of its decision."""

from audit.archive.changes import Frozen, changes
from audit.archive.migrate import stored_card
from audit.archive.records import Chain, Record
from audit.card.schema import Card
from audit.verdict.results import Change, EarlierRun, History


def earlier_runs(chain: Chain) -> list[EarlierRun]:
    """Oldest first, with those that are damaged or gone."""
    runs = [
        EarlierRun(run=record["name"], created=record["created"], verdict=record["verdict"], gain=record["gain"])
        for record in chain.of_kind("run")
    ]
    for path in chain.damaged:
        if path.parent != chain.folder:
            runs.append(EarlierRun(run=path.parent.name, verdict="DAMAGED"))
    for name, verdict in chain.missing.items():
        if not name.endswith(".json"):
            runs.append(EarlierRun(run=name, verdict=f"MISSING, was {verdict}" if verdict else "MISSING"))
    return sorted(runs, key=lambda run: run.run)


def history(chain: Chain, frozen: Frozen) -> History:
    """The registration in force is the last one before the first run."""
    earlier, registrations = earlier_runs(chain), chain.of_kind("registration")
    if not registrations:
        return _never_registered(chain, frozen)
    timely = [record for record in registrations if not earlier or record["name"] < earlier[0].run]
    if timely:
        in_force = timely[-1]
        found = _changes_since(in_force, chain, frozen)
    else:
        in_force = registrations[-1]
        first_run = next(iter(chain.of_kind("run")), in_force)
        found = _changes_since(first_run, chain, frozen) or _changes_since(in_force, chain, frozen)
    day = in_force["created"][:10]
    result = History(status="amended", statement="", registered=in_force["created"], changes=found, earlier=earlier)
    if found and earlier:
        result.statement = "This card was amended after results."
        result.confirming = _is_confirming(chain, frozen)
        if result.confirming:
            result.statement += " It was registered anew, to be confirmed on seeds that no earlier run had used."
    elif found:
        result.statement = f"This card was amended since its registration on {day}, and not registered again."
    elif not timely or _result_files(in_force):
        result.status = "registered after results"
        result.statement = f"This card was registered on {day}, when results already existed."
    else:
        result.status = "registered"
        result.statement = f"This card was registered on {day}, before any result."
    return result


def _never_registered(chain: Chain, frozen: Frozen) -> History:
    runs = chain.of_kind("run")
    found = changes(runs[0], frozen) if runs else []
    if found:
        statement = "This card was never registered, and was changed after results."
    else:
        statement = "This card was never registered."
    return History(status="never registered", statement=statement, changes=found, earlier=earlier_runs(chain))


def _result_files(frozen: Frozen) -> dict[str, str]:
    return {key: digest for key, digest in frozen["data"].items() if key.startswith("results")}


def _changes_since(record: Record, chain: Chain, frozen: Frozen) -> list[Change]:
    """Result files do not exist at registration. They are frozen by the first run that reads them."""
    first_run = next(iter(chain.of_kind("run")), frozen)
    return changes(record | {"data": _result_files(first_run) | record["data"]}, frozen)


def _trains(card: Card) -> bool:
    return card.results is None and not card.incentive_vector.checkpoints


def _is_confirming(chain: Chain, frozen: Frozen) -> bool:
    """Whether this is the card of the last registration, on seeds that no run before that one has used."""
    last, card = chain.of_kind("registration")[-1], stored_card(frozen["card"])
    used = {seed for run in chain.of_kind("run") if run["name"] < last["name"] for seed in run["seeds"]}
    if not _trains(card) or not used or _changes_since(last, chain, frozen):
        return False
    return used.isdisjoint(card.seeds)


def registration_hint(card: Card) -> str:
    """Only a card that trains can be confirmed on fresh seeds."""
    if _trains(card):
        return "Register it with 'audit register', before any result or with fresh seeds."
    return "Register it with 'audit register' before any result exists."
