"""Write a list as an OpenFst acceptor, or fold a BaLEEN adapter's list into a stock .nemo or ONNX file."""

import argparse
from pathlib import Path

from earmark.cli.arguments import add_model, add_phrases, load_model, read_options, read_phrases
from earmark.cli.overwriting import refuse_overwrite
from earmark.errors import EarmarkError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--output", type=Path, required=True, metavar="FILE", help=".nemo, .onnx, or else an acceptor")
    add_phrases(parser, required=True)
    add_model(parser)


def run(arguments: argparse.Namespace) -> None:
    from earmark.search.fst import acceptor, symbols

    output, table = arguments.output, arguments.output.with_suffix(".syms")
    for path in (output, table):
        refuse_overwrite(path, [Path(arguments.model), *arguments.phrases])
    if output == table:
        raise EarmarkError(f"{output} is the name of the symbol table: end the acceptor's in .fst")
    phrases, backend = read_phrases(arguments), load_model(arguments).backend
    if output.suffix in (".nemo", ".onnx"):
        if not hasattr(backend, "export"):
            raise EarmarkError(f"only a NeMo model with a BaLEEN --adapter can be written as {output.suffix}")
        backend.export(phrases, output)
        return
    lines = acceptor(
        phrases,
        backend.tokens,
        backend.blank,
        **{"language": backend.attachment.options.language, **read_options(arguments)},
    )
    with output.open("w") as file:
        file.writelines(f"{line}\n" for line in lines)
    table.write_text("\n".join([*symbols(backend.tokens, backend.blank), ""]), "utf-8")
