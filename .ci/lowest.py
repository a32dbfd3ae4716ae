"""Print pip constraints that hold each dependency at the lowest version that setup.cfg allows."""

from configparser import ConfigParser

setup = ConfigParser()
setup.read("setup.cfg", "utf-8")
requirements = setup["options"]["install_requires"] + setup["options.extras_require"]["test"]
for requirement in requirements.splitlines():
    versions, separator, marker = requirement.partition(";")
    if ">=" in versions:
        print(versions.replace(">=", "==") + separator + marker)
