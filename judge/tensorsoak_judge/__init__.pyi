from .context_manager import watch as watch
from .library import judge as judge
from .library import read as read
from .model.recording import Recording as Recording
from .support.errors import JudgeError as JudgeError
from .verdict.findings import Judgement as Judgement
