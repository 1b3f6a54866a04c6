"""Rareflow: generate more of your rare network traffic, and see whether the detector improved."""

from rareflow.errors import Cancelled, RareflowError
from rareflow.features.images import gasf, inverse_gasf, payload_image, sharpen_gasf, sharpen_payload
from rareflow.task import Task
from rareflow.workflows.browsing import overview, session_detail, sessions
from rareflow.workflows.columns import choose_columns
from rareflow.workflows.demo import import_demo
from rareflow.workflows.detecting import detect, detect_to_file
from rareflow.workflows.dissecting import save_session, wireshark_filter
from rareflow.workflows.estimating import estimate
from rareflow.workflows.evaluating import evaluate
from rareflow.workflows.experimenting import experiment
from rareflow.workflows.exporting import export
from rareflow.workflows.generating import generate, sample
from rareflow.workflows.importing import import_captures
from rareflow.workflows.labelling import (
    IGNORE,
    NO_LABEL,
    apply_labels,
    label_by_file,
    label_by_rules,
    label_from_comments,
    label_from_csv,
    label_sessions,
    rename_label,
    undo_labels,
)
from rareflow.workflows.likening import similar_sessions
from rareflow.workflows.ordering import plan_generation
from rareflow.workflows.perturbing import perturb
from rareflow.workflows.ranking import rank
from rareflow.workflows.reporting import report
from rareflow.workflows.table_importing import import_files, import_tables
from rareflow.workflows.training import train

__all__ = [
    "IGNORE",
    "NO_LABEL",
    "Cancelled",
    "RareflowError",
    "Task",
    "apply_labels",
    "choose_columns",
    "detect",
    "detect_to_file",
    "estimate",
    "evaluate",
    "experiment",
    "export",
    "gasf",
    "generate",
    "import_captures",
    "import_demo",
    "import_files",
    "import_tables",
    "inverse_gasf",
    "label_by_file",
    "label_by_rules",
    "label_from_comments",
    "label_from_csv",
    "label_sessions",
    "overview",
    "payload_image",
    "perturb",
    "plan_generation",
    "rank",
    "rename_label",
    "report",
    "sample",
    "save_session",
    "session_detail",
    "sessions",
    "sharpen_gasf",
    "sharpen_payload",
    "similar_sessions",
    "train",
    "undo_labels",
    "wireshark_filter",
]
