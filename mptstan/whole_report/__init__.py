from mptstan.whole_report.observers.hierarchical import HierarchicalObserver
from mptstan.whole_report.observers.mixture import MixtureObserver
from mptstan.whole_report.stan import sample
