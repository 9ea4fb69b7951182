"""Plans on a real Slurm, whose arrays hold three jobs at most, and which has no `sacct` data."""

import subprocess

import pytest

from mptstan import MPTError
from mptstan.batch import Plan
from tests.batch import plans
from tests.batch.plans import assert_whole, finished, plan_file, states

pytestmark = [pytest.mark.stan, pytest.mark.usefixtures("slurm")]

HELD = "[slurm]\nfits_per_job = 2\noptions = { hold = true }"


def jobs(plan):
    """The live jobs that write into the plan's folder."""
    options = ["--noheader", "--array", "--Format=JobArrayID:40,StdOut:500"]
    lines = subprocess.check_output(["squeue", *options], text=True).splitlines()
    return [line.split()[0] for line in lines if str(plan.folder) in line]


def release(plan):
    subprocess.run(["scontrol", "release", ",".join(jobs(plan))], check=True)


def test_slurm_dask_and_a_local_run_give_identical_draws(tmp_path, dask):
    resources = f"""
        [slurm]
        partition = "short"
        account = "lab 1; touch {tmp_path}/ran"
        time = "0:30:00"
        memory = "1G"
        cores = 2
        fits_per_job = 1
        setup = ["export CMDSTAN=/none PATH=/none", "echo $SLURM_CPUS_PER_TASK >> {tmp_path}/cores"]
    """
    names = ["Zo\u00eb's $(cluster)", "local", "dask"]
    cluster, local, other = (Plan.read(plan_file(tmp_path / x, more=resources)) for x in names)
    assert cluster.run().active
    local.run("local")
    other.run(dask)
    assert states(cluster.wait()) == {"done": 4}
    assert plans.draws_of(cluster) == plans.draws_of(local) == plans.draws_of(other)
    assert (tmp_path / "cores").read_text().split() == ["2"] * 4
    assert not (tmp_path / "ran").exists()


def test_a_plan_that_is_started_twice_at_once_is_submitted_once(tmp_path):
    plan = Plan.read(path := plan_file(tmp_path, fits=8, more=HELD))
    with plans.start("run", path) as first, plans.start("run", path) as second:
        assert [first.communicate()[0], second.communicate()[0]] == ["8 fits: 8 waiting.\n"] * 2
    assert len(jobs(plan)) == 4
    assert states(plan.run("local")) == {"waiting": 8}
    release(plan)
    plan.wait()
    assert_whole(plan, {}, 8)


def test_a_question_that_is_added_while_jobs_wait_is_answered_too(tmp_path, monkeypatch):
    plan = Plan.read(path := plan_file(tmp_path, fits=2, more=HELD))
    plan.run()
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("PATH", "")
        assert states(plan.status()) == {"missing": 2}
    path.write_text('quantities = "d * g"' + path.read_text())
    plan.run()
    release(plan)
    assert states(plan.wait()) == {"done": 2}
    assert "d * g" in set(plan.collect()["quantity"])


def test_cancel_empties_the_queue(tmp_path):
    plan = Plan.read(path := plan_file(tmp_path, more=HELD))
    plan.run()
    assert plans.command("cancel", path) == (0, "4 fits: 4 missing.\n")
    assert jobs(plan) == []


@pytest.mark.parametrize(
    ("ending", "cause"),
    [("kill", "Killed"), ("scancel", "CANCELLED"), ("time", "DUE TO TIME LIMIT")],
)
def test_a_job_that_is_ended_says_why_and_one_more_run_completes_the_plan(tmp_path, ending, cause):
    (tmp_path / "node").mkdir()
    resources = f"[slurm]\ntime = 60\nsetup = 'export TMPDIR={tmp_path}/node'"
    plan = Plan.read(plan_file(tmp_path, more=resources))
    plan.run()
    worker, claim = plans.frozen_worker(plan)
    assert {"done", "running", "waiting"} == set(states(plan.status()))
    assert list((tmp_path / "node").iterdir())
    if ending == "kill":
        worker.kill()
    elif ending == "scancel":
        subprocess.run(["scancel", claim["job"]], check=True)
    else:
        subprocess.run(["scontrol", "update", f"JobId={claim['job']}", "EndTime=now+1"], check=True)
    plans.until(lambda: not jobs(plan))
    table, earlier = plan.status().table, finished(plan)
    assert set(table["state"]) == {"done", "failed"}
    assert table["cause"].dropna().str.contains(cause).all()
    assert ending == "kill" or not list((tmp_path / "node").iterdir())
    plan.run()
    plan.wait()
    assert_whole(plan, earlier, 4)


def test_a_submitter_that_is_killed_midway_loses_nothing(tmp_path):
    plan = Plan.read(path := plan_file(tmp_path, fits=7, more="[slurm]\nfits_per_job = 1"))
    with plans.start("run", path) as process:
        plans.until(lambda: list(plan.folder.glob("jobs/*_submitted.pkl")))
        process.kill()
    assert plans.command("run", path, "--wait") == (0, "7 fits: 7 done.\n")
    earlier = finished(plan)
    plans.until(lambda: not jobs(plan))
    assert_whole(plan, earlier, 7)


def test_a_set_up_that_fails_is_the_cause(tmp_path):
    plan = Plan.read(plan_file(tmp_path, more="[slurm]\nsetup = 'cd /no/module || exit'"))
    plan.run()
    assert states(status := plan.wait()) == {"failed": 4}
    assert "/no/module" in repr(status)


def test_a_refusal_by_slurm_is_passed_on(tmp_path):
    plan = Plan.read(plan_file(tmp_path, more="[slurm]\npartition = 'none'"))
    with pytest.raises(MPTError, match=r"(?s)did not take the jobs.*nvalid partition"):
        plan.run()
    assert states(plan.status()) == {"missing": 4}
