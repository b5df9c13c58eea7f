def pytest_configure(config):
    config.addinivalue_line("markers", "large: downloads the larger models")
