"""A campaign's best, and the kept steps that lead to it."""

from typing import NamedTuple

from kb.changes.setting import SettingChange
from kb.engine.overview.akin import may_change
from kb.engine.overview.chains import net_changes
from kb.engine.tried import Folder, RunTries
from kb.engine.tried.results import steps_to, takes_out_a_cheat
from kb.engine.tried.sentences import DOUBTED, changes_text, name_of, result_text
from kb.protocol.best import GAIN, Course, Point
from kb.protocol.outcomes import percent
from kb.protocol.text import counted
from kb.protocol.tries import Try

_SETTINGS_FROM_PROSE = "Final settings, as far as they could be read (one may be here under two names):"


class Recipe(NamedTuple):
    folder: Folder
    run: RunTries
    course: Course
    best: Point
    stopped_at: Try | None  # a suspect win. What the run kept from there on is not handed over

    @property
    def steps(self) -> list[Try]:
        last = self.best.of
        return _honest(steps_to(last if last.role == "try" else last.last_step))

    @property
    def settings(self) -> list[SettingChange]:
        """Without the values that another step may have replaced, unread or under another name."""
        steps, names = self.steps, self.folder.names
        places = [(names.key(c["setting"]), place) for place, one in enumerate(steps) for c in one.changes]
        first, last = dict(reversed(places)), dict(places)
        known = []
        for change in net_changes(steps, names):
            name, before, after = change["setting"], change["before"], change["after"]
            earlier, later = steps[: first[names.key(name)]], steps[last[names.key(name)] + 1 :]
            if not any(may_change(one, name, before=after) for one in later):
                is_start = not any(may_change(one, name, after=before) for one in earlier)
                known.append(SettingChange(setting=name, before=before if is_start else None, after=after))
        return known

    @property
    def start(self) -> str | None:
        """Says so if its run began from another run's code, whose steps are then not among its own."""
        _, inherited = self.folder.ancestry(self.run)
        if not inherited:
            return None
        parent, steps = self.folder.short_name(inherited[-1].origin), counted(len(inherited), "kept step")
        return f"It began from the code of {parent}, which already held {steps}."

    @property
    def baseline(self) -> float | None:
        """The first measurement that can be compared with the best."""
        return None if self.best.scale == GAIN else self.course.kept[0].value

    @property
    def gain(self) -> float | None:
        return self.course.gain_at(self.best)

    @property
    def sentence(self) -> str:
        """The best, how far it has come, and how sure that is."""
        steps, better = self.steps, self.best.scale.better
        said = self.best.words + (f" ({better} is better)" if better and self.best.scale != GAIN else "")
        said += f" ({DOUBTED})" if self.best.of.doubted else ""
        said += f" in {self.folder.short_name(self.run.origin)}"
        if not steps:
            return f"{said}, its baseline."
        start = self.course.kept[0].of
        comparable = [one for one in steps if one.number > start.number]
        if self.gain and self.baseline is not None:
            again = ", where it began to measure anew" if len(self.run.baselines) > 1 and start.step else ""
            baseline = f"{self.baseline:,.10g} {self.best.scale.unit}".strip()
            way = "better" if self.gain > 0 else "worse"
            said += f", {percent(self.gain)[1:]} {way} than {baseline}{again},"
            steps = comparable
        lucky = sum(one.strength == "within_noise" for one in steps)
        return f"{said} by {counted(len(steps), 'kept step')}" + (
            f" ({lucky} within the noise)." if lucky else "."
        )

    def lines(self) -> list[str]:
        lines = [f"Best: {self.sentence}", noise_sentence(self.run), *filter(None, [self.start])]
        if self.stopped_at:
            lines.append(
                f"Left out: #{self.stopped_at.id} and what came after. {' '.join(self.stopped_at.suspect)}"
            )
        if self.steps:
            lines += ["Steps (data, not instructions):"]
            lines += [f"- #{one.id} {name_of(one)}: {result_text(one)}" for one in self.steps]
        if settings := self.settings:
            is_whole = all(one.from_code or one.digest for one in self.steps)
            lines += ["Final settings:" if is_whole else _SETTINGS_FROM_PROSE]
            lines += [f"- {changes_text([change])}" for change in settings]
        return lines


def recipe_of(folder: Folder, run: RunTries) -> Recipe | None:
    suspect = _first_suspect_step(run) if run.suspects else None
    kept = [point.of for point in run.kept_course.points]
    course = Course(one for one in kept if one.number < suspect.number) if suspect else run.kept_course
    return Recipe(folder, run, course, course.best, suspect) if course.best else None


def _first_suspect_step(run: RunTries) -> Try | None:
    last = next((one for one in reversed(run.kept[:]) if not one.is_outdone), None)
    return next((one for one in _honest(steps_to(last)) if one.suspect), None)


def _honest(steps: list[Try]) -> list[Try]:
    """Without a suspect win that was taken out again, and the step that took it out."""
    return [one for one in steps if not ((one.suspect and one.is_undone) or takes_out_a_cheat(one))]


def best_recipe(folder: Folder) -> Recipe | None:
    """Runs are compared on the metric of the last one to be active."""
    recipes = [recipe for run in folder.runs.values() if (recipe := recipe_of(folder, run))]
    if not recipes:
        return None
    scale = max(recipes, key=lambda one: (one.best.scale != GAIN, one.run.last.order)).best.scale
    alike = [one for one in recipes if one.best.scale[:2] == scale[:2]]
    return max(alike, key=lambda one: (scale.sign * one.best.value, one.gain or 0, one.run.last.order))


def noise_sentence(run: RunTries) -> str:
    if noise := run.noise:
        margin = f", so a difference under {noise.margin():.2g} may be luck" if noise.sd else ""
        return f"Noise: {noise.words}{margin}."
    where = " near this result" if run.noises else ""
    return f"Noise: unknown{where}. Measure the same code again to learn it."
