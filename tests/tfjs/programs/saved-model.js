"use strict";

const fs = require("node:fs");
const path = require("node:path");
// @ts-expect-error tfjs-node's protobuf classes have no types.
const proto = require("@tensorflow/tfjs-node/dist/proto/api_pb");

/**
 * Writes a SavedModel that takes x and y, and gives their sum, difference and product.
 * @param {string} folder
 */
function writeSavedModel(folder) {
  const float = proto.DataType.DT_FLOAT;
  const graph = new proto.GraphDef();
  const signature = new proto.SignatureDef();

  /**
   * @param {string} name
   * @param {string} op
   * @param {string[]} inputs
   */
  function addNode(name, op, inputs) {
    const isInput = inputs.length === 0;
    const node = graph.addNode().setName(name).setOp(op).setInputList(inputs);
    node.getAttrMap().set(isInput ? "dtype" : "T", new proto.AttrValue().setType(float));
    const info = new proto.TensorInfo().setName(`${name}:0`).setDtype(float);
    info.setTensorShape(new proto.TensorShape());
    (isInput ? signature.getInputsMap() : signature.getOutputsMap()).set(name, info);
  }

  addNode("x", "Placeholder", []);
  addNode("y", "Placeholder", []);
  for (const op of ["Add", "Sub", "Mul"]) addNode(op.toLowerCase(), op, ["x", "y"]);

  const model = new proto.SavedModel();
  const metaGraph = model.addMetaGraphs().setGraphDef(graph);
  metaGraph.setMetaInfoDef(new proto.MetaGraphDef.MetaInfoDef().setTagsList(["serve"]));
  metaGraph.getSignatureDefMap().set("serving_default", signature);
  fs.writeFileSync(path.join(folder, "saved_model.pb"), model.serializeBinary());
}

module.exports = { writeSavedModel };
