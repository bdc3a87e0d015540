"""The arguments that several commands share."""

import argparse


def add_config_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cfg-options", nargs="+", default=[], metavar="KEY=VALUE", help="as for msdnn train"
    )


def add_column_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--person-column", metavar="NAME", help="the column that names people, or none")
    add("--age-column", metavar="NAME", help="the column of the ages, where several could be")
