"""`python -m earmark_espnet ...` stands in for `python` in a recipe, and gives its recognizers a list."""

from earmark.integration.launcher import launching

with launching("earmark_espnet") as launcher:
    from earmark_espnet.adapters.training import run_asr_train  # importing it registers Whisper and the adapters
    from earmark_espnet.inference import INFERENCE_MODULES, attach_to_instances, run_inference

    match launcher.command:
        case ["-m", module, *arguments] if module in INFERENCE_MODULES:
            run_inference(launcher, module, arguments)
        case ["-m", module, *arguments] if module.startswith("espnet2.bin.") and "inference" not in module:
            launcher.phrases = None  # a recipe's other stages, such as scoring, have no use for it
            run_asr_train(arguments) if module == "espnet2.bin.asr_train" else launcher.run()
        case _:
            for module in INFERENCE_MODULES if launcher.own_arguments else ():
                attach_to_instances(launcher, module, {})
            launcher.run()
