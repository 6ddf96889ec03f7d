"""DATA=FOLDER python recipes/espnet/run.py --training_config recipes/espnet/conf/small/METHOD.yaml [--stages ...]"""

from espnet3.systems.launch import launch

from earmark_espnet.recipe.system import AdapterSystem

if __name__ == "__main__":
    launch(AdapterSystem, conf_package="egs3.TEMPLATE.esp2_asr")
