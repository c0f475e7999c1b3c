"""Changes to a deal's sites."""

from string import ascii_uppercase

from nodehour.draft.editing import Draft


def state_site_count(draft: Draft, sites: int) -> None:
    """Adds sites at the end of the list under free names, or removes them from there. One site is a deal with none."""
    stated = draft.stated.get("sites", {})
    locations = stated.get("locations", [])
    if sites == 1:
        draft.change({"sites": None}, "The deal is at one site again.")
        return
    taken = {each["name"].casefold() for each in locations}
    free = (name for letter in ascii_uppercase if (name := f"Site {letter}").casefold() not in taken)
    locations = locations[:sites] + [{"name": next(free)} for _ in range(len(locations), sites)]
    keeps_jobs = stated.get("jobs_at", "").casefold() in (each["name"].casefold() for each in locations)
    draft.edit("sites.locations", locations, None if keeps_jobs else {"sites.jobs_at": None})


def rename_site(draft: Draft, name: str | None, place: int) -> None:
    """Renames a site, which goes on running training and batch work if it did."""
    sites = draft.shown.sites
    runs_jobs = sites and sites.jobs_at and sites.job_site == sites.names[place]
    draft.edit(f"sites.locations.{place}.name", name, {"sites.jobs_at": name} if runs_jobs else None)
