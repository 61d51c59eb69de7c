"""Makes one record of the values that stand for it. What people disagree on is kept as `rivals`.

The records here name classes by their keys.
"""

from collections.abc import Mapping
from typing import Any

from adsh_prg.runs.formats.entries import words_of
from adsh_prg.runs.journal.class_names import folded
from adsh_prg.runs.journal.versions import Parts, Write

Fields = dict[str, Any]


def photo_fields(key: str, parts: Parts) -> Fields:
    file, _, path = words_of(key).partition(":")
    fields = {"path": path, "file": file}
    for part, versions in parts.items():
        if writes := versions.standing:
            fields |= _PHOTO_RULES.get(part, _newest)(writes)
    return fields


def class_fields(classes: Mapping[str, Parts]) -> tuple[dict[str, Fields], set[str]]:
    """By key, with the keys of those that are merged only because they share a name."""
    # In the order of their making, so that a class keeps its number key.
    keys = sorted(classes, key=lambda key: (_first_time(classes[key]), key))
    found = {key: _one_class(key, classes[key]) for key in keys}
    _break_circles(found)
    by_name, number_keys, namesakes = dict[str, str](), set[int](), set[str]()
    for key, fields in found.items():
        if fields.get("merged_into") or fields.get("is_deleted"):
            continue
        first = by_name.setdefault(folded(fields["name"]), key)
        if first != key:
            fields["merged_into"] = first
            found[first]["former_names"] += fields["former_names"]
            namesakes.add(key)
        elif fields.get("key") in number_keys:
            fields["key"] = None
        elif fields.get("key"):
            number_keys.add(fields["key"])
    return found, namesakes


def _newest(writes: list[Write]) -> Fields:
    return writes[-1].value


def _decision(writes: list[Write]) -> Fields:
    opinions = [each for each in writes if each.is_opinion and not each.value.get("stands_for")]
    if not opinions:
        return max((each.value for each in writes), key=lambda x: isinstance(x.get("label"), str))
    stances = [_stance(each.value) for each in opinions]
    stances += [tuple(rival) for each in opinions for rival in each.value.get("rivals", ())]
    newest = opinions[-1].value
    rivals = [stance for stance in dict.fromkeys(stances) if stance != _stance(newest)]
    return newest | {"rivals": rivals or ()}


def _stance(decision: Fields) -> tuple[Any, bool]:
    return decision.get("label"), decision.get("is_aside", False)


def _notes(writes: list[Write]) -> Fields:
    texts: dict[str, dict[str, None]] = {}
    for write in writes:
        for column, text in write.value.get("notes", {}).items():
            texts.setdefault(column, {})[text] = None
    return {"notes": {column: " / ".join(each) for column, each in texts.items()}}


def _check(writes: list[Write]) -> Fields:
    """A photo that was a check in any copy is one, with the highest chance that it had."""
    names = {name for write in writes for name in write.value}
    return {name: max(x.value[name] for x in writes if name in x.value) for name in names}


_PHOTO_RULES = {"decision": _decision, "notes": _notes, "check": _check}


def _one_class(key: str, parts: Parts) -> Fields:
    def standing(part: str) -> list[Write]:
        return parts[part].standing if part in parts else []

    identities = standing("identity")
    opinions = [each for each in identities if each.is_opinion] or identities
    fields: Fields = {"name": words_of(key), **(opinions[-1].value if opinions else {})}
    former = [name for x in standing("former_names") for name in x.value.get("former_names", ())]
    rivals = sorted({_in_words(each.value) for each in opinions})
    if len(rivals) > 1:  # It stays a class of its own until someone decides.
        former += [each.value["name"] for each in opinions]
        fields = {"name": fields["name"], "rivals": tuple(rivals)}
    fields["former_names"] = tuple(dict.fromkeys(former))
    return fields | (_newest(standing("key")) if standing("key") else {})


def _in_words(identity: Fields) -> str:
    if identity.get("is_deleted"):
        return "deleted"
    if target := identity.get("merged_into"):
        return f"merged into {words_of(target)!r}"
    return f"called {identity['name']!r}"


def _break_circles(classes: dict[str, Fields]) -> None:
    """One person may have merged a into b, and another b into a."""
    for key, fields in classes.items():
        seen, target = {key}, fields.get("merged_into")
        while target in classes and target not in seen:
            seen.add(target)
            target = classes[target].get("merged_into")
        if target == key:
            rivals = tuple(f"called {classes[each]['name']!r}" for each in sorted(seen))
            fields |= {"merged_into": None, "rivals": rivals}


def _first_time(parts: Parts) -> str:
    return parts["key"].standing[0].time if "key" in parts and parts["key"].standing else "~"
