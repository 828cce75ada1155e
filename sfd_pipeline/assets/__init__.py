"""The asset graph. An asset reads its inputs, calls the library and attaches metadata."""
