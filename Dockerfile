FROM python:3.11-slim AS build

WORKDIR /source
RUN python -m venv /opt/posterity
ENV PATH=/opt/posterity/bin:$PATH PIP_NO_CACHE_DIR=1
# The dependencies first, so that a change of code does not install them again. As constraints,
# the lock fixes their versions without bringing in the development tools that it also lists.
COPY pyproject.toml requirements.lock ./
RUN python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" > needed.txt \
    && pip install --constraint requirements.lock --requirement needed.txt
COPY . .
RUN pip install --no-deps .

FROM python:3.11-slim

# For Chinese, Japanese and Korean labels in figures.
RUN apt-get update && apt-get install --yes --no-install-recommends fonts-wqy-microhei \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/posterity /opt/posterity
RUN useradd --create-home --uid 1000 posterity \
    && install --directory --owner posterity --mode 700 /data /files /backups
USER posterity
WORKDIR /home/posterity
ENV PATH=/opt/posterity/bin:$PATH \
    POSTERITY_HOME=/data \
    NUMBA_CACHE_DIR=/home/posterity/.cache/numba

EXPOSE 8000
CMD ["posterity", "serve", "--host", "0.0.0.0"]
