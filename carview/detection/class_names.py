"""The names that models give to the classes which carview needs."""

import re

# Class ids differ from model to model, so classes are matched by name. The first of each role must be there.
PLATE_CLASSES = {"plate": r"(.*[ _-])?((licen[cs]e|number)?plates?|licen[cs]es?|lp)", "face": r"(.*[ _-])?faces?"}
VEHICLE_CLASSES = {
    "vehicle": r"(car|truck|van|vehicle)s?|bus(es)?",
    "motorcycle": r"(motor(cycle|bike)|scooter|moped)s?",
    "person": r"(person|pedestrian)s?|people",
}
AERIAL_CLASSES = {
    "car": r"(car|van|pick[ _-]?up([ _-]truck)?|suv|(small[ _-])?vehicle)s?",
    "truck": r"(truck|large[ _-]vehicle)s?|lorry|lorries",
    "bus": r"bus(es)?|coach(es)?",
}


def meaning(name: str) -> str:
    """Equal for two names of one class, such as License_Plate and plate."""
    labels = (label for label, pattern in PLATE_CLASSES.items() if re.fullmatch(pattern, name, re.IGNORECASE))
    return next(labels, name.casefold())


def renamed(old: list[str], new: list[str]) -> list[str]:
    """`old`, spelt as in `new` wherever that has the class."""
    spellings = {meaning(name): name for name in new}
    return [name if name in new else spellings.get(meaning(name), name) for name in old]
