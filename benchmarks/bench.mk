# The table's benchmark needs a C++17 compiler, pkg-config and Abseil (Debian: libabsl-dev).
.PHONY: bench bench-fast-forward endurance endurance-rounds alert-table rules-cost bench-where

bench: setup build/bench/table
	build/bench/table
	$(BIN)/python -m benchmarks.training
	$(BIN)/python -m benchmarks.service
	$(BIN)/python -m benchmarks.fast_forward build/bench/table
	$(BIN)/python -m benchmarks.verdict
	$(BIN)/python -m benchmarks.gate

bench-fast-forward: setup build/bench/table
	$(BIN)/python -m benchmarks.fast_forward build/bench/table

alert-table: setup
	$(BIN)/python tests/alert_table.py $(ARGS)

rules-cost: setup
	PYTHONPATH=tests $(BIN)/python tests/dashboards/rules_cost.py $(ARGS)

# TORCH_PYTHON is an interpreter that has torch and memray.
bench-where: setup tfjs-node
	$(BIN)/python -m benchmarks.where $(TORCH_PYTHON) $(TFJS_NODE)/node_modules $(ARGS)

endurance: setup
	$(BIN)/python -m benchmarks.endurance $(ARGS)

endurance-rounds: setup
	$(BIN)/python -m benchmarks.endurance_rounds $(ARGS)

build/bench/%.o: native/table/%.c $(C_HEADERS)
	@mkdir -p $(@D)
	$(CC) -std=c11 -O3 -DNDEBUG -c $< -o $@

build/bench/table: benchmarks/table.cc build/bench/handle_table.o build/bench/id_policy.o
	$(CXX) -std=c++17 -O3 -DNDEBUG -Wall -Inative $^ -o $@ \
		$$(pkg-config --cflags --libs absl_flat_hash_map)
