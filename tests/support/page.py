"""What the page does, through the server's routes and by the photos' paths."""

import csv
import time

import frozen


class Page:
    def __init__(self, run):
        self.client, self.steps = frozen.page_of(run), []

    def post(self, route, code=200, **body):
        response = self.client.post(f"/secret/api/{route}", json=body)
        assert response.status_code == code, response.json
        if revision := response.headers.get("X-Revision"):
            self.steps.append(int(revision))
        return response.json

    def state(self, **choice):
        return self.client.get("/secret/api/state", query_string=choice).json

    def view(self, view, name="", other=""):
        ids = self.post("order", view=view, name=name, other=other)
        return {
            photo["path"]: photo for photo in self.post("photos", ids=ids, view=view, name=name)
        }

    def labels(self):
        return {path: photo["label"] for path, photo in self.view("all").items() if photo["label"]}

    def classes(self, field="labels"):
        return {entry["name"]: entry[field] for entry in self.state()["classes"]}

    def change(self, path, code=200, **fields):
        id_ = self.post("find", path=path)["id"]
        return self.post("label", code, changes=[{"id": id_, **fields}])

    def label(self, **labels):
        for stem, label in labels.items():
            self.change(f"{stem}.png", label=label)

    def undo(self, **options):
        return self.post("undo", revision=self.steps[-1], **options)

    def retrain(self):
        self.post("retrain")
        return self.wait_until(lambda state: not state["training"]["running"])

    def wait_until(self, condition):
        deadline = time.monotonic() + 120
        while not condition(state := self.state()):
            assert time.monotonic() < deadline, state
            time.sleep(0.01)
        return state


def read_cells(file):
    with open(file, encoding="utf-8", newline="") as opened:
        return list(csv.reader(opened))


def write_cells(file, rows):
    with open(file, "w", encoding="utf-8", newline="") as opened:
        csv.writer(opened).writerows(rows)
