"""From a depth camera to one decision for each visit.

`watching.watch` names the steps. `sources` give frames, `scene` and `tracking` follow the nearest face,
`continuity` and `fusion` make one surface of it, `looks` or `remote` decide, and `visits` tell of it as
`events`. `enrolment` guides a person through the same steps.
"""

from facet3d.live.enrolment import PROMPTS, Step, enroll
from facet3d.live.events import Event
from facet3d.live.sources import LiveCamera
from facet3d.live.watching import watch
from facet3d.scans.frame import Frame

__all__ = ["PROMPTS", "Event", "Frame", "LiveCamera", "Step", "enroll", "watch"]
