"""`mptstan setup`."""


def setup() -> None:
    """Install CmdStan if there is none, and compile the most used programs ahead of time."""
    from concurrent.futures import ThreadPoolExecutor

    from mptstan.families import Hierarchical, Individual, Regression
    from mptstan.models import two_high_threshold
    from mptstan.sampling import stan_code
    from mptstan.stan.compile import executable
    from mptstan.stan.progress import progress_bar
    from mptstan.stan.run import allowed_cores
    from mptstan.stan.toolchain import cache_folder, toolchain

    # The last stands for every other probit hierarchy or regression with one set of effects.
    families = [Hierarchical(), Individual(), Regression("d ~ x"), Hierarchical(correlated=False)]
    programs = [stan_code(two_high_threshold(), x, tree_as_data=True) for x in families]
    # Two at once at most, as a compile takes over 1 GB.
    with progress_bar() as bar, ThreadPoolExecutor(min(2, allowed_cores())) as pool:
        tools = toolchain(bar)
        list(pool.map(lambda program: executable(program, tools, bar), programs))
    print(f"CmdStan {tools.version} is in {tools.cmdstan}.")
    print(f"Compiled programs are in {cache_folder() / 'programs'}.")
