"""Lead names."""

LIMB_LEADS = ("I", "II", "III", "aVR", "aVL", "aVF")
CHEST_LEADS = ("V1", "V2", "V3", "V4", "V5", "V6")
STANDARD_LEADS = LIMB_LEADS + CHEST_LEADS

_BY_LOWER_CASE = {lead.lower(): lead for lead in STANDARD_LEADS}


def standard_name(name: str) -> str | None:
    """The standard spelling of a lead's name, or `None` if it is not one of the twelve."""
    return _BY_LOWER_CASE.get(name.strip().lower())
