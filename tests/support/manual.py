"""The pages of docs/, and which of them are for users."""

from programs import SOURCE

PAGES = sorted((SOURCE / "docs").glob("*.md"))
FOR_CONTRIBUTORS = {"architecture.md", "bindings.md", "format.md", "layouts.md", "performance.md"}
USER_PAGES = [page for page in PAGES if page.name not in FOR_CONTRIBUTORS]
