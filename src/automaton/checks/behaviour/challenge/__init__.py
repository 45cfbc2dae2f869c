"""The challenger: an agent writes programs that might tell two sides apart, and we run them."""
