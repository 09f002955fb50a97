"""Recognize the objects of other libraries without importing those libraries."""


def is_from_package(obj: object, package: str) -> bool:
    """Return whether the class of `obj`, or one of its bases, is defined in `package`."""
    return any(package in str(cls.__module__).split(".") for cls in type(obj).__mro__)


def is_instance_of(obj: object, *class_names: str) -> bool:
    """Return whether the class of `obj`, or one of its bases, has one of `class_names`."""
    return any(cls.__name__ in class_names for cls in type(obj).__mro__)
