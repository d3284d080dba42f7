"""How a user's Prometheus sees the service, and the windows that follow from that."""

import json
from dataclasses import dataclass
from urllib.parse import urldefrag

from tensorsoak_judge.support import BadInputError

DEFAULT_JOB = "tensorsoak"
DEFAULT_SCRAPE_INTERVAL = 1.0
MAX_SCRAPE_INTERVAL = 240  # Prometheus forgets a series after 5 minutes
RUNBOOK = "runbook.md"


@dataclass(frozen=True)
class Monitoring:
    """All times are in seconds."""

    job: str = DEFAULT_JOB
    scrape_interval: float = DEFAULT_SCRAPE_INTERVAL
    runbook_url: str | None = None

    def __post_init__(self) -> None:
        for what, text in (("job's name", self.job), ("runbook's URL", self.runbook_url)):
            if text is not None and not (text.strip() and text.isprintable()):
                raise BadInputError(f"the {what} must be one line of text, not {text!r}")
        if not 0 < self.scrape_interval <= MAX_SCRAPE_INTERVAL:
            raise BadInputError(
                f"the rules need a scrape interval of at most {duration(MAX_SCRAPE_INTERVAL)},"
                " because Prometheus forgets a series after 5m"
            )

    def of(self, metric: str, *matchers: str) -> str:
        """The selector of `metric` for this job."""
        job = json.dumps(self.job, ensure_ascii=False)
        return f"{metric}{{{', '.join([f'job={job}', *matchers])}}}"

    def latest(self, metric: str, *matchers: str) -> str:
        """Its value even after a failed scrape, which makes every series stale."""
        return f"last_over_time({self.of(metric, *matchers)}[{duration(self.lookback)}])"

    def runbook_link(self, alert: str) -> str:
        page = urldefrag(self.runbook_url).url if self.runbook_url else RUNBOOK
        return f"{page}#{alert.lower()}"

    def runbook_annotations(self, alert: str) -> dict[str, str]:
        link = literal(self.runbook_link(alert))
        return {"runbook": link} | ({"runbook_url": link} if self.runbook_url else {})

    @property
    def step(self) -> float:
        """From one evaluation to the next."""
        return max(1, self.scrape_interval)

    @property
    def lookback(self) -> float:
        return max(60, 4 * self.step)

    @property
    def leak_lasts(self) -> float:
        """How long growth must go on before it is a leak.

        The alert is due after six scrapes or 30 s. Of that, one step is lost waiting for the
        scrape, one for the evaluation, and 7 s until the slowest built-in leak shows.
        """
        return max(3, (30 - 7) // self.step - 2) * self.step

    @property
    def leak_window(self) -> float:
        """Shorter than `leak_lasts`, since a single rise counts as growth for one window."""
        return max(2, (self.leak_lasts - 5) // self.step) * self.step

    def covering(self, seconds: float) -> str:
        """A range that holds the samples at both its ends, in Prometheus 2 and 3 alike."""
        return duration(seconds + self.step / 2)


def literal(text: str) -> str:
    """An alert's labels and annotations are Go templates, which a user's text must not open."""
    return text.replace("{{", '{{ "{{" }}')


def duration(seconds: float) -> str:
    """As Prometheus writes it, which allows no fractions."""
    left, text = round(seconds * 1000), ""
    for unit, size in (("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1)):
        count, left = divmod(left, size)
        text += f"{count}{unit}" if count else ""
    return text or "0s"
