# /// script
# dependencies = ["gguf", "huggingface-hub", "ml-dtypes", "safetensors"]
# ///
"""Downloads SmolLM2-135M-Instruct, and writes it in llama.cpp's format: `uv run FILE TARGET`."""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 (it teaches numpy the type of the weights)
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file


def fetched(name):
    return Path(hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", name))


config, tokenizer, chat = (
    json.loads(fetched(f"{name}.json").read_bytes())
    for name in ("config", "tokenizer", "tokenizer_config")
)
draft = Path(f"{sys.argv[1]}.part")
model = gguf.GGUFWriter(draft, "llama")
model.add_context_length(config["max_position_embeddings"])
model.add_embedding_length(config["hidden_size"])
model.add_block_count(config["num_hidden_layers"])
model.add_feed_forward_length(config["intermediate_size"])
model.add_head_count(config["num_attention_heads"])
model.add_head_count_kv(config["num_key_value_heads"])
model.add_layer_norm_rms_eps(config["rms_norm_eps"])
model.add_rope_freq_base(config["rope_theta"])

vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
tokens = sorted(vocabulary, key=vocabulary.get)
special, kinds = {each["content"] for each in tokenizer["added_tokens"]}, gguf.TokenType
model.add_tokenizer_model("gpt2")
model.add_tokenizer_pre("smollm")
model.add_token_list(tokens)
model.add_token_types([kinds.CONTROL if each in special else kinds.NORMAL for each in tokens])
model.add_token_merges([each if isinstance(each, str) else " ".join(each) for each in merges])
model.add_bos_token_id(config["bos_token_id"])
model.add_eos_token_id(config["eos_token_id"])
model.add_add_bos_token(False)
model.add_chat_template(chat["chat_template"])

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
head = config["hidden_size"] // config["num_attention_heads"]
for name, weights in load_file(fetched("model.safetensors")).items():
    if name.endswith(("q_proj.weight", "k_proj.weight")):
        # llama.cpp rotates neighbouring rows of a head together, and transformers its two halves.
        halves = weights.reshape(-1, 2, head // 2, weights.shape[1])
        weights = halves.swapaxes(1, 2).reshape(weights.shape)
    kind = "float16" if weights.ndim > 1 else "float32"
    model.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weights.astype(kind))
model.write_header_to_file()
model.write_kv_data_to_file()
model.write_tensors_to_file()
model.close()
draft.rename(sys.argv[1])
