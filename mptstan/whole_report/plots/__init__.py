"""Whole-report figures. Each single plot takes `ax` and returns it, and none calls `show`."""

from mptstan.whole_report.plots.attraction import bias_curves, bias_scatter
from mptstan.whole_report.plots.dependence import divergences, report_pairs
from mptstan.whole_report.plots.histograms import histogram, histograms_by_participant
from mptstan.whole_report.plots.models import component_counts, trial
from mptstan.whole_report.plots.precision import concentrations, resultant_lengths, von_mises
from mptstan.whole_report.plots.sheets import model_figures

__all__ = [
    "bias_curves",
    "bias_scatter",
    "component_counts",
    "concentrations",
    "divergences",
    "histogram",
    "histograms_by_participant",
    "model_figures",
    "report_pairs",
    "resultant_lengths",
    "trial",
    "von_mises",
]
