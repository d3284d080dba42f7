# Real tfjs-node, for the tests of tfjs/. It needs Node with its headers, g++ and micromamba.
.PHONY: tfjs-node

TFJS_NODE := $(or $(TENSORSOAK_TEST_TFJS_NODE),.tools/tfjs-node)
TFJS_BINDING := $(TFJS_NODE)/node_modules/@tensorflow/tfjs-node/lib/napi-v8/tfjs_binding.node

tfjs-node: $(TFJS_BINDING)

# uv comes first, because it wants .tools to itself if it has to be fetched.
$(TFJS_BINDING): | $(UV)
	tests/tfjs/build_tfjs_node.sh $(TFJS_NODE)
