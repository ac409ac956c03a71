"""Usage: convert.py MODEL OUT.gguf

Downloads a SmolLM2 model and writes it as 8-bit GGUF, because conda-forge's llama.cpp ships no converter.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
import safetensors
from huggingface_hub import hf_hub_download


def fetch(model, name):
    return Path(hf_hub_download(model, name)).read_bytes()


def describe_network(writer, config):
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])


def describe_tokenizer(writer, tokenizer):
    tokens = [token for token, _ in sorted(tokenizer["model"]["vocab"].items(), key=lambda entry: entry[1])]
    kinds = [gguf.TokenType.NORMAL] * len(tokens)
    for added in tokenizer["added_tokens"]:
        kinds[added["id"]] = gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_add_bos_token(False)
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges(
        [" ".join(pair) if isinstance(pair, list) else pair for pair in tokenizer["model"]["merges"]]
    )


def widen(tensor):
    """NumPy has no bfloat16, which is the upper half of a float32."""
    if tensor["dtype"] != "BF16":
        sys.exit(f"expected BF16 weights, found {tensor['dtype']}")
    bits = np.frombuffer(tensor["data"], "<u2").astype("<u4") << 16
    return bits.view("<f4").reshape(tensor["shape"])


def interleave_rotary_rows(weights, heads):
    """Transformers rotates each head's two halves together; llama.cpp rotates neighbouring rows."""
    order = np.arange(len(weights)).reshape(heads, 2, -1).transpose(0, 2, 1)
    return weights[order.ravel()]


def convert(model, destination):
    config = json.loads(fetch(model, "config.json"))
    writer = gguf.GGUFWriter(destination, "llama")
    describe_network(writer, config)
    describe_tokenizer(writer, json.loads(fetch(model, "tokenizer.json")))
    writer.add_chat_template(json.loads(fetch(model, "tokenizer_config.json"))["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotary_heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    quantization = gguf.GGMLQuantizationType.Q8_0
    for source, tensor in safetensors.deserialize(fetch(model, "model.safetensors")):
        name, weights = names.get_name(source, try_suffixes=[".weight"]), widen(tensor)
        if heads := rotary_heads.get(source.split(".")[-2]):
            weights = interleave_rotary_rows(weights, heads)
        if weights.ndim == 1:
            writer.add_tensor(name, weights)
        else:
            writer.add_tensor(name, gguf.quants.quantize(weights, quantization), raw_dtype=quantization)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(*sys.argv[1:])
