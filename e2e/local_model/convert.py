"""SmolLM2's safetensors as GGUF. llama.cpp's own converter needs torch, and is not in its conda package."""

import json

import gguf
import numpy
import safetensors


def convert(config_path, tokenizer_path, tensors_path, target):
    config = json.loads(config_path.read_bytes())
    writer = gguf.GGUFWriter(target, "llama")
    _add_sizes(writer, config)
    _add_tokenizer(writer, json.loads(tokenizer_path.read_bytes()), config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in safetensors.deserialize(tensors_path.read_bytes()):
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), _values(name, tensor, config))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_sizes(writer, config):
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _add_tokenizer(writer, tokenizer, config):
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    added = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if t in added else gguf.TokenType.NORMAL for t in tokens])
    writer.add_token_merges(merges)
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _values(name, tensor, config):
    # bfloat16 is the upper half of a float32.
    widened = numpy.frombuffer(tensor["data"], numpy.uint16).astype(numpy.uint32) << 16
    values = widened.view(numpy.float32).reshape(tensor["shape"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    if count := heads.get(name.split(".")[-2]):
        # llama.cpp rotates neighbouring rows, where the checkpoint pairs a head's two halves.
        values = values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
    return values.astype(numpy.float16) if values.ndim > 1 else values
