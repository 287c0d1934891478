"""What starts work: the definitions, jobs, sensors and the command line."""

# First of all, since it turns off what other libraries would send out.
import carview  # noqa: F401
