"""The bundled configs. A wheel ships this folder as `adsh_prg.configs`."""
