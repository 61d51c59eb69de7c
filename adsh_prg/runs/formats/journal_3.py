"""From a journal of format 3, whose entries numbered their photos and classes in one sequence."""

from typing import Any

from adsh_prg.runs.formats.entries import CLASS_PARTS, PHOTO_PARTS, class_key, entry_id, photo_key
from adsh_prg.runs.formats.records import Json


class JournalUpgrade:
    """Takes one file's entries in their order. Two copies get the same ids for what they share."""

    def __init__(self) -> None:
        self._keys: dict[str, dict[str, str]] = {"classes": {}, "photos": {}}  # by number
        self._taken: dict[str, set[str]] = {"classes": set(), "photos": set()}
        self._last: dict[tuple[str, str], tuple[str, Json]] = {}  # by key and part: id and value
        self._ids: dict[int, str] = {}  # by revision

    def __call__(self, content: Json) -> Json:
        if content["format_version"] > 3:
            return content
        entry: Json = {
            name: content[name] for name in ("action", "description", "time") if name in content
        }
        if edit := content.get("edit"):
            entry["edit"] = {"base": None, "columns": edit["columns"], "rows": {}, "digest": ""}
        if content.get("undoes") in self._ids:
            entry["undoes"] = self._ids[content["undoes"]]
        for kind in ("classes", "photos"):
            for number, record in content.get(kind, {}).items():
                self._give_key(kind, number, record)
        for kind, parts in (("classes", CLASS_PARTS), ("photos", PHOTO_PARTS)):
            entry[kind] = {
                self._keys[kind][number]: self._changes(self._keys[kind][number], record, parts)
                for number, record in content.get(kind, {}).items()
            }
        entry["id"] = self._ids[content["revision"]] = entry_id(entry)
        for key, changes in (*entry["classes"].items(), *entry["photos"].items()):
            for part, write in changes.items():
                self._last[key, part] = entry["id"], write["value"]
        return entry

    def _give_key(self, kind: str, number: str, record: Json) -> None:
        if number in self._keys[kind]:
            return
        taken = self._taken[kind]
        if kind == "classes":
            key = class_key(record["name"], taken)
        else:
            key = photo_key(record["path"], record.get("file", ""), taken)
        self._keys[kind][number] = key
        taken.add(key)

    def _changes(self, key: str, record: Json, parts: dict[str, tuple[str, ...]]) -> Json:
        """It stored whole records, of which only the parts that differ count as written."""
        fields: dict[str, Any] = dict(record)
        if check := fields.pop("check", None):
            fields |= {"is_check": True, "brought": check}
        for name in ("label", "merged_into"):
            if fields.get(name, -1) >= 0:
                # Where the class's own entry is damaged, review.csv still has the label.
                fields[name] = self._keys["classes"].get(str(fields[name]))
        changes = {}
        for part, names in parts.items():
            value = {name: fields[name] for name in names if fields.get(name) is not None}
            earlier_id, earlier = self._last.get((key, part), (None, {}))
            if value != earlier:
                changes[part] = {"value": value, "replaces": [earlier_id] if earlier_id else []}
        return changes
